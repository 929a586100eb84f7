package deployed

import (
	"context"
	"net/http"

	"google.golang.org/api/cloudtasks/v2"
	"google.golang.org/api/option"
)

// Queue is the Cloud Tasks queue of a deployment with fan-out.
type Queue struct {
	Project, Region, ID string
	// State is RUNNING when all is well.
	State string
	// Dispatches is how many tasks it runs at once.
	Dispatches int
}

// ReadQueue reads projects/P/locations/L/queues/Q. client must add the credentials.
func ReadQueue(ctx context.Context, client *http.Client, name string) (*Queue, error) {
	service, err := cloudtasks.NewService(ctx, option.WithHTTPClient(client))
	if err != nil {
		return nil, err
	}
	q := &Queue{Project: segment(name, "projects"), Region: segment(name, "locations"), ID: segment(name, "queues")}
	get := service.Projects.Locations.Queues.Get(name)
	return q, call(ctx, q.Project, "reading the queue", "cloudtasks.viewer", get.Header(), func(ctx context.Context) error {
		reply, err := get.Context(ctx).Do()
		if err != nil {
			return err
		}
		q.State = reply.State
		if reply.RateLimits != nil {
			q.Dispatches = int(reply.RateLimits.MaxConcurrentDispatches)
		}
		return nil
	})
}
