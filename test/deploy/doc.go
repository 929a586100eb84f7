// Package deploy tests deploy.sh, the Terraform module and the release.
//
// A plain go test runs only the quick checks. The rest run the real gcloud,
// OpenTofu and GoReleaser against package cloud, and take minutes:
//
//	go test -tags deploy -timeout 40m ./test/deploy
//
// DRAFTSNAP_OLD_GCLOUD is the path of a gcloud from before version 549.
package deploy
