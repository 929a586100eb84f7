# Every role that the module grants. docs/iam.md gives the reason for each.

resource "google_project_iam_member" "list_secrets" {
  project = var.project
  member  = local.runtime_member
  role    = "roles/secretmanager.viewer"
}

resource "google_project_iam_member" "read_secrets" {
  project = var.project
  member  = local.runtime_member
  role    = "roles/secretmanager.secretAccessor"

  condition {
    title      = "draftsnap-secrets"
    expression = "resource.name.startsWith(\"projects/${data.google_project.this.number}/secrets/draftsnap-\")"
  }
}

resource "google_project_iam_member" "build" {
  for_each = toset(["roles/logging.logWriter", "roles/artifactregistry.writer"])

  project = var.project
  member  = local.builder_member
  role    = each.key
}

# Without its condition, this role would let a build read the snapshots.
resource "google_project_iam_member" "read_source" {
  project = var.project
  member  = local.builder_member
  role    = "roles/storage.objectViewer"

  condition {
    title      = "draftsnap-source"
    expression = "resource.name.startsWith(\"projects/_/buckets/gcf-v2-\") || resource.name.startsWith(\"projects/_/buckets/run-sources-\")"
  }
}

resource "google_storage_bucket_iam_member" "runtime" {
  for_each = toset(["roles/storage.objectCreator", "roles/storage.objectViewer"])

  bucket = google_storage_bucket.snapshots.name
  member = local.runtime_member
  role   = each.key
}

resource "google_service_account_iam_member" "delegate" {
  count = local.delegated ? 1 : 0

  service_account_id = "projects/-/serviceAccounts/${local.delegate}"
  member             = local.runtime_member
  role               = "roles/iam.serviceAccountTokenCreator"
}

resource "google_cloud_tasks_queue_iam_member" "enqueue" {
  count = var.fan_out ? 1 : 0

  project  = var.project
  location = var.region
  name     = google_cloud_tasks_queue.this[0].name
  member   = local.runtime_member
  role     = "roles/cloudtasks.enqueuer"
}

# This lets the function make tasks that call it as the invoker.
resource "google_service_account_iam_member" "task_identity" {
  count = var.fan_out ? 1 : 0

  service_account_id = local.invoker_account.name
  member             = local.runtime_member
  role               = "roles/iam.serviceAccountUser"
}

resource "google_cloud_run_service_iam_member" "invoker" {
  project  = var.project
  location = var.region
  service  = basename(google_cloudfunctions2_function.this.service_config[0].service)
  member   = local.invoker_account.member
  role     = "roles/run.invoker"
}
