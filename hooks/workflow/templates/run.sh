: "${SPIRAL_KEYS:?set this secret to the keys of the departments}"
: "${SPIRAL_FORGE_TOKEN:?set this secret to a token that may push and write pull requests}"
export JOB_TOKEN="$SPIRAL_FORGE_TOKEN"
<% .Render "prepare.sh" 0 %>
<%- if .OfficialAPI %>
if [ "$JOB_API" = <% .OfficialAPI %> ]; then
  export <% .OfficialToken %>="$JOB_TOKEN"
else
  export <% .Token %>="$JOB_TOKEN" SPIRAL_FORGE_API="$JOB_API"
fi
<%- else %>
export <% .Token %>="$JOB_TOKEN" SPIRAL_FORGE_API="$JOB_API"
<%- end %>
<%- if .TenantSuffix %>
case $JOB_API in https://*<% .TenantSuffix %>) export <% .OfficialToken %>="$JOB_TOKEN" ;; esac
<%- end %>
# Check only the first commit. The run verifies every event, and takes in the commits that people made on the forge.
if [ "$(git rev-list --first-parent --max-parents=0 HEAD)" != <% .Genesis %> ]; then
  echo "The branch main belongs to another project." >&2
  exit 3
fi
# A GitHub-hosted machine is discarded after the job, so it may be changed. Ubuntu's AppArmor denies user namespaces by default.
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && ! command -v bwrap >/dev/null; then
  { sudo -n apt-get update -qq && sudo -n apt-get install -y -qq bubblewrap && sudo -n sysctl -qew kernel.apparmor_restrict_unprivileged_userns=0; } >/dev/null ||
    echo "bubblewrap could not be set up. The run stops if the council needs a sandbox." >&2
fi
# This permits no unconfined command, which could read the job's secrets.
spiral allow --yes
# After a failed run, an unattended one does no work until a person has acted or has asked for a retry.
set -- --unattended
if [ "${JOB_RETRY:-}" = true ]; then set -- "$@" --retry-failed; fi
status=0
spiral run "$@" || status=$?
# This clone is about to vanish, so events that it could not push must fail the job.
spiral sync
# 4 is a council that waits for a person.
[ "$status" -eq 4 ] || exit "$status"
