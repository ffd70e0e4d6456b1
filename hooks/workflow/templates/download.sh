# fetch_url writes the URL $1 to stdout. $2 is a line of curl's configuration, which keeps a token out of the process list.
# curl does not send a token on after a redirect to another host.
fetch_url() {
  printf '%s\n' "$2" | curl --config - --fail --silent --show-error --location --retry 3 --header "Accept: $3" --url "$1" 2>"$work/error"
}
download_file() {
  fetch_url "$1" "$2" application/octet-stream >"$work/download" || return 1
  echo "The file at SPIRAL_URL does not have the checksum in SPIRAL_SHA256. Correct one of them." >"$work/error"
  printf '%s  %s\n' "${SPIRAL_SHA256%% *}" "$work/download" | sha256sum -c - >/dev/null 2>&1
}
download_private_file() {
  JOB_SERVER=${JOB_SERVER%/}
  if [ -n "${SPIRAL_URL_TOKEN:-}" ]; then
    credentials="header = \"Authorization: Bearer $SPIRAL_URL_TOKEN\""
  else
    # The job's own token is sent only to this forge.
    case $SPIRAL_URL in
      "$JOB_SERVER"/* | "$JOB_API"/*) credentials="user = \"$JOB_USER:$JOB_TOKEN\"" ;;
      *) return 1 ;;
    esac
  fi
  url=$SPIRAL_URL
<%- if .CI.HasReleaseAPI %>
  # Only the API serves a private release. Each asset's API URL precedes its download URL in the response.
  case $url in "$JOB_SERVER"/*/releases/download/*/*)
    path=${url#"$JOB_SERVER"/} && tag=${path#*/releases/download/}
    fetch_url "$JOB_API/repos/${path%%/releases/download/*}/releases/tags/${tag%/*}" "$credentials" application/json >"$work/release" || return 1
    url=$(tr '"' '\n' <"$work/release" | awk -v suffix="/releases/download/$tag" '
      /^https?:.*\/releases\/assets\/[0-9]+$/ { asset = $0 }
      asset && !found && substr($0, length($0) - length(suffix) + 1) == suffix { found = 1; print asset }')
    echo "The release has no such file." >"$work/error"
    case $url in "$JOB_API"/*) ;; *) return 1 ;; esac
  esac
<%- end %>
  download_file "$url" "$credentials"
}
if ! download_file "$SPIRAL_URL" "" && ! download_private_file; then
  echo "SPIRAL_URL cannot be used. If it is private, set the secret SPIRAL_URL_TOKEN to a token that can read it." >&2
  cat "$work/error" >&2
  exit 1
fi
unset SPIRAL_URL_TOKEN
if gzip -t "$work/download" 2>/dev/null; then
  tar -xzf "$work/download" -C "$work/bin" --strip-components=1
else
  mv "$work/download" "$work/bin/spiral"
fi
if ! chmod +x "$work/bin/spiral" || ! "$work/bin/spiral" --version >/dev/null; then
  echo "SPIRAL_URL must be the archive or the executable for Linux on $(uname -m)." >&2
  exit 1
fi
