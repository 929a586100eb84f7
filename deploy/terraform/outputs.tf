output "url" {
  description = "The function's URL. A POST with an identity token starts a run."
  value       = local.url
}

output "store" {
  description = "Where the snapshots are."
  value       = local.store
}

output "runtime_account" {
  description = "The service account that the function runs as."
  value       = google_service_account.this["runtime"].email
}

output "delegation" {
  description = "What a Workspace super admin must add in the Admin console. client_id is null for an account of your own."
  value = !local.delegated ? null : {
    account   = local.delegate
    client_id = try(google_service_account.this["delegate"].unique_id, null)
    scopes = join(",", compact([
      "https://www.googleapis.com/auth/gmail.readonly",
      local.admin == null ? "" : "https://www.googleapis.com/auth/admin.directory.user.readonly",
    ]))
  }
}
