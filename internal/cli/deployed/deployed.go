// Package deployed reads what deploy.sh has set up in a project: the function,
// its Scheduler job and its queue. It changes nothing.
package deployed

import (
	"context"
	"net/http"
	"path"
	"strings"
	"time"

	"google.golang.org/api/cloudfunctions/v2"
	"google.golang.org/api/option"

	"example.com/draftsnap/internal/fault"
)

// Name is that of the function and of its Scheduler job.
const Name = "draftsnap"

// Function is the deployed function.
type Function struct {
	Project, Region string
	// State is ACTIVE when all is well.
	State string
	// URL is the address of its Cloud Run service.
	URL string
	// Account is the service account that it runs as.
	Account   string
	Timeout   time.Duration
	Variables map[string]string

	alias string // its address at cloudfunctions.net
}

// Serves reports whether a request to url reaches the function.
func (f *Function) Serves(url string) bool {
	url = strings.TrimSuffix(url, "/") // Scheduler adds one
	return url != "" && (url == f.URL || url == f.alias)
}

// Find looks for the function in every region. client must add the credentials.
func Find(ctx context.Context, client *http.Client, project string) (*Function, error) {
	service, err := cloudfunctions.NewService(ctx, option.WithHTTPClient(client))
	if err != nil {
		return nil, err
	}
	var found []*Function
	var unreachable []string
	list := service.Projects.Locations.Functions.List("projects/" + project + "/locations/-")
	err = call(ctx, project, "listing the functions of "+project, "cloudfunctions.viewer", list.Header(), func(ctx context.Context) error {
		found, unreachable = nil, nil
		return list.Pages(ctx, func(page *cloudfunctions.ListFunctionsResponse) error {
			for _, f := range page.Functions {
				if path.Base(f.Name) == Name {
					found = append(found, newFunction(project, f))
				}
			}
			unreachable = append(unreachable, page.Unreachable...)
			return nil
		})
	})
	switch {
	case err != nil:
		return nil, err
	case len(found) > 1:
		return nil, fault.New(fault.Rejected, "%s has a function named %s in both %s and %s", project, Name, found[0].Region, found[1].Region).
			WithFix("Delete the one that is not in use: gcloud functions delete %s --project %s --region REGION", Name, project)
	case len(found) == 0 && len(unreachable) > 0:
		return nil, fault.New(fault.Unavailable, "found no function named %s, but Google could not reach %s", Name, strings.Join(unreachable, ", ")).
			WithFix("Try again in a few minutes.")
	case len(found) == 0:
		return nil, fault.New(fault.Rejected, "%s has no function named %s", project, Name).
			WithFix("Run ./deploy.sh --project %[1]s. To use the project's secrets without a function, give --secrets projects/%[1]s instead of --project.", project)
	}
	return found[0], nil
}

func newFunction(project string, f *cloudfunctions.Function) *Function {
	found := &Function{Project: project, Region: segment(f.Name, "locations"), State: f.State, alias: f.Url}
	c := f.ServiceConfig
	if c != nil {
		found.URL, found.Account, found.Variables = c.Uri, c.ServiceAccountEmail, c.EnvironmentVariables
		found.Timeout = time.Duration(c.TimeoutSeconds) * time.Second
	}
	return found
}

// segment returns what follows a collection in a resource's name.
func segment(name, collection string) string {
	_, rest, _ := strings.Cut(name, collection+"/")
	id, _, _ := strings.Cut(rest, "/")
	return id
}
