# shellcheck shell=bash
# What a later run may have to undo.
#
# Google cannot list where an account holds roles, and a function forgets a
# setting once it changes, or has none if its first build failed. So the
# description of the runtime account lists these words, each added before its
# step is taken and dropped after the step is undone:
#
#   gs://BUCKET[/PREFIX]  roles on the bucket, and the label that claims the store
#   new:gs://BUCKET       a bucket that this script makes, until the run is over
#   NAME@...              a role on that delegate
#   queue:REGION          the queue's tasks, and the roles for fan-out
#   alerts                the alert policies and their channel

most_description_bytes=256 # IAM's limit

read_record() {
  local email
  saved_record=$(cell "$accounts" "$runtime" 2)
  record=$saved_record
  wanted=''

  # A function that was deployed by hand has no record.
  add_to_record "$(deployed DRAFTSNAP_STORE | sed 's|/$||')"
  add_to_record "$(deployed DRAFTSNAP_DELEGATE)"
  if [[ -n $(deployed DRAFTSNAP_QUEUE) ]]; then
    add_to_record "queue:$region"
  fi
  email=$(deployed DEPLOY_ALERT_EMAIL)
  if [[ $email == *@* ]]; then
    add_to_record alerts
  fi
  if [[ -n $dry_run && -n $destroying ]]; then
    record="${fn_DRAFTSNAP_STORE:-$default_bucket} alerts"
  fi
}

add_to_record() {
  if [[ -n $1 ]] && ! has "$record" "$1"; then
    record+=${record:+ }$1
  fi
}

record_wanted() {
  local word
  wanted=$store
  [[ -z $delegate ]] || wanted+=" $delegate"
  [[ -z $queue ]] || wanted+=" queue:$region"
  [[ $alert_email == none ]] || wanted+=' alerts'
  for word in $wanted; do
    add_to_record "$word"
  done
  if [[ -z $bucket_exists ]]; then
    add_to_record "new:$bucket"
  fi
  if ((${#record} > most_description_bytes)); then
    die "too many changes are under way at once: $record${nl}Change the bucket and the delegate in separate runs, or use --destroy first."
  fi
  save_record "$record"
}

save_record() {
  if [[ $1 != "$saved_record" ]] && account_exists "$runtime"; then
    change iam service-accounts update "$runtime" --description="$1"
    saved_record=$1
  fi
}

undo_unwanted() {
  local word words
  read -ra words <<<"$record"
  for word in ${words[@]+"${words[@]}"}; do
    has "$wanted" "$word" || undo "$word"
  done
  save_record "$wanted"
}

undo() {
  local tolerate=$already_gone
  local advice="If $1 is out of your reach, take it out of the description of $runtime."
  case $1 in
    new:*) ;;
    gs://*) leave_store "$1" ;;
    *@*.gserviceaccount.com) delegate_role remove "$1" ;;
    queue:*) retire_queue "${1#queue:}" ;;
    alerts) delete_alerts ;;
  esac
}
