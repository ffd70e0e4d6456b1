<% .Render "prepare.sh" 0 %>
# A pull request is fetched, and never checked out. GitLab deletes its ref after a merge, and the commit is then fetched by hash.
if [ -n "${JOB_PULL:-}" ]; then
  git fetch --quiet origin "refs/<% .CI.PullRefs %>/$JOB_PULL/head" 2>/dev/null || true
fi
case $JOB_OLD in
  *[!0]*) set -- --old "$JOB_OLD" ;;
  *) JOB_OLD=$JOB_NEW && set -- ;;
esac
for commit in "$JOB_OLD" "$JOB_NEW"; do
  if ! git cat-file -e "$commit" 2>/dev/null && ! git fetch --quiet origin "$commit"; then
    echo "The commit $commit is gone from the forge, so a branch was rewritten." >&2
    exit 1
  fi
done
spiral hooks check --genesis <% .Genesis %> --ref "refs/heads/$JOB_BRANCH" --allow-foreign "$@" "$JOB_NEW"
