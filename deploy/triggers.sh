# shellcheck shell=bash
# The Scheduler job that starts a run, and the queue that spreads it.

# A retry waits at least a minute, because the function's count of its quota dies with its process.
backoff=(--min-backoff=60s --max-backoff=600s)

# read_job sets job_exists, schedule and time_zone.
read_job() {
  local jobs=''
  if is_enabled cloudscheduler; then
    jobs=$(tolerate='is not a valid location' ask scheduler jobs list --location="$region" \
      --format='value(name.basename(),schedule,timeZone)')
  fi
  job_exists=$(cell "$jobs" draftsnap 1)
  schedule=${schedule-$(cell "$jobs" draftsnap 2)}
  schedule=${schedule:-0 3 * * *}
  time_zone=${time_zone-$(cell "$jobs" draftsnap 3)}
  time_zone=${time_zone:-Etc/UTC}
}

create_job() {
  local verb=create
  if [[ -n $job_exists ]]; then
    verb=update
  fi
  change scheduler jobs "$verb" http draftsnap \
    --location="$region" \
    --schedule="$schedule" \
    --time-zone="$time_zone" \
    --uri="$url" \
    --http-method=post \
    --oidc-service-account-email="$invoker" \
    --oidc-token-audience="$url" \
    --attempt-deadline=30m \
    --max-retry-attempts=5 \
    "${backoff[@]}"
}

delete_job() {
  if [[ -n $job_exists$dry_run ]]; then
    change scheduler jobs delete draftsnap --location="$region"
  fi
}

create_queue() {
  local queues verb=create
  queues=$(ask tasks queues list --location="$region" --format='value(name.basename())')
  if has "$queues" draftsnap; then
    verb=update
  fi
  change tasks queues "$verb" draftsnap \
    --location="$region" \
    --max-concurrent-dispatches="$fn_DRAFTSNAP_WORKERS" \
    --max-attempts=20 \
    "${backoff[@]}"
}

# retire_queue REGION empties the queue and keeps it: it costs nothing, and a
# deleted queue's name cannot be used for a week.
retire_queue() {
  change tasks queues purge draftsnap --location="$1"
  queue_role remove "$1"
  if [[ $wanted != *queue:* ]] && account_exists "$invoker"; then
    task_identity_role remove
  fi
}
