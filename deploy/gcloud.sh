# shellcheck shell=bash
# Calling gcloud, or printing the call in a dry run.

# A new API, account, role or repository takes up to a few minutes to work.
passing_errors='[Ss]ervice account [^ ]+ (does not exist|was not found)'
passing_errors+='|has not been used in project'
passing_errors+='|concurrent policy changes'
passing_errors+='|missing permission on the build service account'
passing_errors+='|Unable to retrieve the repository metadata'
most_waits=12
wait_seconds=15

# What a removal says when there was nothing to remove.
already_gone='Policy binding with .* not found|not found: 404|NOT_FOUND'

# start_gcloud sets work, a scratch folder, and learns about the installed gcloud.
start_gcloud() {
  local info
  if [[ -n $dry_run ]]; then
    say '# Dry run. Nothing is read from Google Cloud, so deployed settings are not shown.'
    work=.
    operator=you@example.com
    return
  fi
  command -v gcloud >/dev/null || die 'gcloud is not installed: see https://cloud.google.com/sdk/docs/install'
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  info=$(ask info --format='value(basic.version,basic.python_location,config.account)')
  IFS=$'\t' read -r gcloud_version gcloud_python operator <<<"$info"
}

# ask ARGS prints gcloud's answer, which in a dry run is empty. An error ends
# the script, with $advice if that is set, unless waiting cures it or it
# matches $tolerate.
ask() {
  local error waits=0
  if [[ -n $dry_run ]]; then
    return
  fi
  until gcloud "$@" --project="$project" --quiet </dev/null >"$work/answer" 2>"$work/error"; do
    error=$(<"$work/error")
    if [[ -n ${tolerate-} ]] && matches "$error" "$tolerate"; then
      return
    fi
    if ((waits == most_waits)) || ! matches "$error" "$passing_errors"; then
      say "$error"
      die "failed: gcloud $*$nl${advice:+$advice$nl}Fix that, and run deploy.sh again with the same flags."
    fi
    waits=$((waits + 1))
    say "  waiting for Google Cloud to catch up ($waits/$most_waits)"
    sleep "$wait_seconds"
  done
  sed -n '/binding with condition/d; /^WARNING/p' "$work/error" >&2
  cat "$work/answer"
}

# change ARGS is ask for a command that changes something.
change() {
  local word line=gcloud
  if [[ -z $dry_run ]]; then
    ask "$@" >/dev/null
    return
  fi
  for word in "$@" --project="$project"; do
    if ! matches "$word" '^[A-Za-z0-9_./:=@,-]+$'; then
      word=$quote${word//$quote/$quote\"$quote\"$quote}$quote
    fi
    line+=" $word"
  done
  printf '%s\n' "$line"
}

# write FILE TEXT saves a file for gcloud to read.
write() {
  if [[ -n $dry_run ]]; then
    printf "cat >%s <<'END'\n%s\nEND\n" "$1" "$2"
  else
    printf '%s\n' "$2" >"$1"
  fi
}
