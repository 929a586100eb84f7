# The bucket of snapshots.

locals {
  folder = var.prefix == "" ? "" : "${var.prefix}/"
  store  = trimsuffix("gs://${google_storage_bucket.snapshots.name}/${var.prefix}", "/")

  # deploy.sh refuses a store that this label gives to another project.
  most_label_characters = 63
  label                 = substr(replace(lower(trimsuffix("draftsnap/${var.prefix}", "/")), "/[/.=]/", "-"), 0, local.most_label_characters)

  lifecycle_rules = [
    for days in compact([var.retention_days]) :
    jsondecode(templatefile("${path.module}/../lifecycle.json", { days = days, prefix = local.folder })).rule[0]
  ]
}

resource "google_storage_bucket" "snapshots" {
  project                     = var.project
  name                        = coalesce(var.bucket, "${var.project}-draftsnap")
  location                    = var.region
  labels                      = { (local.label) = var.project }
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  dynamic "lifecycle_rule" {
    for_each = local.lifecycle_rules

    content {
      action {
        type = lifecycle_rule.value.action.type
      }
      condition {
        age            = lifecycle_rule.value.condition.age
        matches_prefix = lifecycle_rule.value.condition.matchesPrefix
      }
    }
  }

  # A plan that would delete or replace the bucket is refused whole.
  lifecycle {
    prevent_destroy = true
  }

  depends_on = [google_project_service.this]
}

# A new bucket lets the project's Viewers read its objects, and its Editors
# delete them. Only the Owners keep those roles.
resource "google_storage_bucket_iam_binding" "legacy" {
  for_each = {
    legacyBucketOwner  = ["projectOwner:${var.project}"]
    legacyObjectOwner  = ["projectOwner:${var.project}"]
    legacyBucketReader = []
    legacyObjectReader = []
  }

  bucket  = google_storage_bucket.snapshots.name
  role    = "roles/storage.${each.key}"
  members = each.value
}
