# The function's code. This is the allow-list of .gcloudignore, so that a token
# or a snapshot left in the folder is never uploaded.

locals {
  root = "${path.module}/../.."

  source_files = [
    for name in setunion(fileset(local.root, "{go.mod,go.sum,*.go}"), fileset(local.root, "{export,internal}/**/*.go")) :
    name if !can(regex("_test[.]go$|/testdata/|^internal/(cli|sim|simtest)/", name))
  ]
}

data "archive_file" "source" {
  type        = "zip"
  output_path = "${path.root}/.terraform/draftsnap-${var.project}.zip"

  dynamic "source" {
    for_each = local.source_files

    content {
      filename = source.value
      content  = file("${local.root}/${source.value}")
    }
  }
}

resource "google_storage_bucket" "source" {
  project                     = var.project
  name                        = "${var.project}-draftsnap-source"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  depends_on = [google_project_service.this]
}

# New code gets a new name, which is what makes the function build again.
resource "google_storage_bucket_object" "source" {
  bucket = google_storage_bucket.source.name
  name   = "${data.archive_file.source.output_sha256}.zip"
  source = data.archive_file.source.output_path
}
