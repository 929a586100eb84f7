package export_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/draftsnap/export"
)

// This exports every mailbox that has a token in a folder. Nobody has signed in
// here, so the result says how to.
func Example() {
	dir, err := os.MkdirTemp("", "drafts")
	if err != nil {
		log.Fatal(err)
	}
	defer os.Remove(dir)

	ctx := context.Background()
	job, err := export.Open(ctx, export.Settings{
		Store:   filepath.Join(dir, "snapshots"),
		Secrets: filepath.Join(dir, "tokens"),
	})
	if err != nil {
		fmt.Println("bad settings:", err)
		return
	}
	result, err := job.Run(ctx, export.Trigger{})
	if err != nil {
		fmt.Println("bad trigger:", err)
		return
	}
	fmt.Println(result.Status, "with", result.Drafts, "drafts")
	for _, failure := range result.Failures {
		fmt.Println(failure.Code)
		fmt.Println(failure.Fix)
	}
	// Output:
	// incomplete with 0 drafts
	// no_mailboxes
	// Set DRAFTSNAP_DELEGATE and DRAFTSNAP_USERS, or sign in: draftsnap login --client client_secret.json
}
