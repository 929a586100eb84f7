# Every mailbox of a Workspace, nightly, with an alert on drafts to outsiders.

variable "project" {
  description = "The id of the Google Cloud project."
  type        = string
}

variable "admin" {
  description = "A Workspace admin. The directory is read as them, and they get the alerts."
  type        = string
}

module "draftsnap" {
  source = "./.."

  project        = var.project
  retention_days = 90
  alert_email    = var.admin
  gmail_source   = "rest"
  delegation     = { users = "all", admin = var.admin }
  fan_out        = true
  watch          = ["outside"]
}

output "delegation" {
  description = "What a super admin must add in the Admin console."
  value       = module.draftsnap.delegation
}
