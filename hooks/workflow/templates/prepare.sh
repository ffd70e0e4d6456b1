set -eu
: "${SPIRAL_URL:?set this repository variable to where a Linux archive of spiral can be downloaded}"
: "${SPIRAL_SHA256:?set this repository variable to the SHA-256 of the file at SPIRAL_URL}"
# A server's URL may end in a slash, and git matches a credential's URL literally.
JOB_REPOSITORY=$(printf %s "$JOB_REPOSITORY" | sed 's|\([^:]\)//|\1/|')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin"
<% .Render "download.sh" 0 %>
export PATH="$work/bin:$PATH" SPIRAL_HOME="$work/home" GIT_TERMINAL_PROMPT=0 GIT_LFS_SKIP_SMUDGE=1
# Git reads the token from the environment when it needs it, and gives it to this repository only.
# shellcheck disable=SC2016
git clone --quiet --branch main --config credential.helper= \
  --config "credential.$JOB_REPOSITORY.helper"='!f() { printf "username=%s\npassword=%s\n" "$JOB_USER" "$JOB_TOKEN"; }; f' \
  -- "$JOB_REPOSITORY" "$work/project"
cd "$work/project"
