# The project's APIs and the service accounts.

data "google_project" "this" {
  project_id = var.project
}

locals {
  delegated       = var.delegation != null
  admin           = try(var.delegation.admin, null)
  their_delegate  = try(var.delegation.account, null)
  makes_delegate  = local.delegated && local.their_delegate == null
  delegate        = local.makes_delegate ? google_service_account.this["delegate"].email : local.their_delegate
  runtime_member  = google_service_account.this["runtime"].member
  builder_member  = google_service_account.this["build"].member
  invoker_account = google_service_account.this["invoker"]
}

resource "google_project_service" "this" {
  for_each = toset(compact([
    "artifactregistry", "cloudbuild", "cloudfunctions", "cloudresourcemanager", "cloudscheduler",
    "gmail", "iam", "logging", "run", "secretmanager", "storage",
    var.gmail_source == "rest" ? "" : "gmailmcp",
    var.alert_email == null ? "" : "monitoring",
    var.fan_out ? "cloudtasks" : "",
    local.delegated ? "iamcredentials" : "",
    local.admin == null ? "" : "admin",
  ]))

  project            = var.project
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

resource "google_service_account" "this" {
  for_each = toset(compact(["runtime", "invoker", "build", local.makes_delegate ? "delegate" : ""]))

  project      = var.project
  account_id   = "draftsnap-${each.key}"
  display_name = "draftsnap-${each.key}"

  depends_on = [google_project_service.this]
}
