# The Scheduler job that starts a run, and the queue that spreads it.

locals {
  url = google_cloudfunctions2_function.this.service_config[0].uri

  # A retry waits at least a minute, because the function's count of its quota dies with its process.
  min_backoff = "60s"
  max_backoff = "600s"
}

resource "google_cloud_scheduler_job" "this" {
  project          = var.project
  region           = var.region
  name             = "draftsnap"
  schedule         = var.schedule
  time_zone        = var.time_zone
  attempt_deadline = "1800s"

  retry_config {
    retry_count          = 5
    min_backoff_duration = local.min_backoff
    max_backoff_duration = local.max_backoff
  }

  http_target {
    uri         = local.url
    http_method = "POST"

    oidc_token {
      service_account_email = local.invoker_account.email
      audience              = local.url
    }
  }

  # No run starts before the bucket is closed.
  depends_on = [google_storage_bucket_iam_binding.legacy]
}

resource "google_cloud_tasks_queue" "this" {
  count = var.fan_out ? 1 : 0

  project  = var.project
  location = var.region
  name     = "draftsnap"

  rate_limits {
    max_concurrent_dispatches = var.workers
  }

  retry_config {
    max_attempts = 20
    min_backoff  = local.min_backoff
    max_backoff  = local.max_backoff
  }

  depends_on = [google_project_service.this]
}
