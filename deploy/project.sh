# shellcheck shell=bash
# The project's APIs, the region, and the service accounts.
#
# What exists is read from listings, because many services give one error for
# "denied" and for "absent".

read_project() {
  local domain=$project.iam.gserviceaccount.com
  runtime=draftsnap-runtime@$domain
  invoker=draftsnap-invoker@$domain
  builder=draftsnap-build@$domain
  own_delegate=draftsnap-delegate@$domain
  default_bucket=gs://$project-draftsnap

  # The number comes from here, since a service account cannot describe a
  # project until Resource Manager is enabled.
  services=$(ask services list --enabled --format='value(config.name,name.segment(1))')
  project_number=$(awk 'NR == 1 { print $2 }' <<<"$services")
  project_number=${project_number:-PROJECT_NUMBER} # a dry run has none

  accounts=''
  if is_enabled iam; then
    accounts=$(ask iam service-accounts list --format='value(email,description)')
  fi
  if [[ -n $dry_run && -n $destroying ]]; then
    accounts=$runtime$nl$invoker$nl$builder$nl$own_delegate
  fi
}

is_enabled() {
  [[ -n $(cell "$services" "$1.googleapis.com" 1) ]]
}

account_exists() {
  [[ -n $(cell "$accounts" "$1" 1) ]]
}

enable_apis() {
  local api missing=()
  local needed='artifactregistry cloudbuild cloudfunctions cloudresourcemanager cloudscheduler'
  needed+=' gmail iam logging run secretmanager storage'
  [[ ${fn_DRAFTSNAP_SOURCE-} == rest ]] || needed+=' gmailmcp'
  [[ $alert_email == none ]] || needed+=' monitoring'
  [[ -z $queue ]] || needed+=' cloudtasks'
  [[ -z $delegate ]] || needed+=' iamcredentials'
  [[ -z $admin ]] || needed+=' admin'
  for api in $needed; do
    is_enabled "$api" || missing+=("$api.googleapis.com")
  done
  if ((${#missing[@]} > 0)); then
    change services enable "${missing[@]}"
  fi
}

# Some regions have functions but no Scheduler or Tasks.
check_region() {
  require_in_region scheduler 'Cloud Scheduler'
  if [[ -n $queue ]]; then
    require_in_region tasks 'Cloud Tasks'
  fi
}

# require_in_region GROUP NAME
require_in_region() {
  local regions
  regions=$(ask "$1" locations list --format='value(locationId)')
  if [[ -z $dry_run ]] && ! has "$regions" "$region"; then
    die "$region has no $2. ${function_region:+Run --destroy first. }Give --region one of: ${regions//$nl/ }"
  fi
}

# check_delegate finds a mistyped --delegate before anything is made.
check_delegate() {
  if [[ -n $delegate && $delegate != "$own_delegate" ]]; then
    advice="Check --delegate: it must exist, and you need roles/iam.serviceAccountAdmin on it." \
      delegate_client_id >/dev/null
  fi
}

# Unlike the commands for roles, describe looks in every project by itself.
delegate_client_id() {
  ask iam service-accounts describe "$delegate" --format='value(uniqueId)'
}

create_accounts() {
  create_account "$runtime"
  create_account "$invoker"
  create_account "$builder"
  if [[ $delegate == "$own_delegate" ]]; then
    create_account "$own_delegate"
  fi
}

create_account() {
  if account_exists "$1"; then
    return
  fi
  # A listing can lag behind a creation.
  tolerate='already exists' change iam service-accounts create "${1%@*}" --display-name="${1%@*}"
  accounts+=$nl$1
  # For a minute, a new account can look like one that the caller may not use.
  passing_errors+='|iam\.service[Aa]ccounts\.[A-Za-z]+.? denied|NOT_FOUND: Unknown service account'
}

# Roles go before their accounts, which would linger in policies as "deleted:" members.
delete_accounts() {
  local account
  if account_exists "$runtime"; then
    tolerate=$already_gone project_roles remove
  fi
  for account in "$own_delegate" "$builder" "$invoker" "$runtime"; do
    if account_exists "$account"; then
      change iam service-accounts delete "$account"
    fi
  done
}
