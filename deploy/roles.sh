# shellcheck shell=bash
# Every role that deploy.sh grants. docs/iam.md gives the reason for each.
# A function's first argument, if it takes any, is "add" or "remove".

project_roles() {
  local bind=(projects "$1-iam-policy-binding" "$project")
  local secrets="resource.name.startsWith(\"projects/$project_number/secrets/draftsnap-\")"
  local sources='resource.name.startsWith("projects/_/buckets/gcf-v2-")'
  sources+=' || resource.name.startsWith("projects/_/buckets/run-sources-")'

  change "${bind[@]}" --member="serviceAccount:$runtime" --role=roles/secretmanager.viewer --condition=None
  change "${bind[@]}" --member="serviceAccount:$runtime" --role=roles/secretmanager.secretAccessor \
    --condition="title=draftsnap-secrets,expression=$secrets"

  change "${bind[@]}" --member="serviceAccount:$builder" --role=roles/logging.logWriter --condition=None
  change "${bind[@]}" --member="serviceAccount:$builder" --role=roles/artifactregistry.writer --condition=None
  # Without its condition, this role would let a build read the snapshots.
  change "${bind[@]}" --member="serviceAccount:$builder" --role=roles/storage.objectViewer \
    --condition="title=draftsnap-source,expression=$sources"
}

# bucket_roles add|remove BUCKET
bucket_roles() {
  local bind=(storage buckets "$1-iam-policy-binding" "$2")
  change "${bind[@]}" --member="serviceAccount:$runtime" --role=roles/storage.objectCreator --condition=None
  change "${bind[@]}" --member="serviceAccount:$runtime" --role=roles/storage.objectViewer --condition=None
}

# delegate_role add|remove DELEGATE. The dash finds the account in any project.
delegate_role() {
  change iam service-accounts "$1-iam-policy-binding" "projects/-/serviceAccounts/$2" \
    --member="serviceAccount:$runtime" --role=roles/iam.serviceAccountTokenCreator --condition=None
}

# queue_role add|remove REGION
queue_role() {
  change tasks queues "$1-iam-policy-binding" draftsnap --location="$2" \
    --member="serviceAccount:$runtime" --role=roles/cloudtasks.enqueuer
}

# task_identity_role lets the function make tasks that call it as the invoker.
task_identity_role() {
  change iam service-accounts "$1-iam-policy-binding" "$invoker" \
    --member="serviceAccount:$runtime" --role=roles/iam.serviceAccountUser --condition=None
}

# invoker_role needs no removal: it goes with the function.
invoker_role() {
  change run services add-iam-policy-binding draftsnap --region="$region" \
    --member="serviceAccount:$invoker" --role=roles/run.invoker
}
