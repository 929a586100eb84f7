package cloud

import (
	"net/http"
	"slices"

	"google.golang.org/api/cloudtasks/v2"
)

func (c *Cloud) routeTasks() {
	const locations = "/cloudtasks/v2/projects/{project}/locations"
	const queues = locations + "/{region}/queues"
	const queue = queues + "/draftsnap"
	checkRegion := c.routeRegions("cloudtasks", locations, tasksRegions)

	route(c, "cloudtasks.queues.list", "GET "+queues, func(r *http.Request, _ *none) (*cloudtasks.ListQueuesResponse, error) {
		var list cloudtasks.ListQueuesResponse
		if queue, err := c.findQueue(r); err == nil {
			list.Queues = append(list.Queues, queue)
		}
		return &list, checkRegion(r)
	})
	route(c, "cloudtasks.queues.create", "POST "+queues, func(r *http.Request, queue *cloudtasks.Queue) (*cloudtasks.Queue, error) {
		if err := checkRegion(r); err != nil {
			return nil, err
		}
		if c.Queue != nil {
			return nil, exists(c.Queue.Name)
		}
		queue.State = "RUNNING"
		c.Queue = queue
		return queue, nil
	})
	route(c, "cloudtasks.queues.get", "GET "+queue, func(r *http.Request, _ *none) (*cloudtasks.Queue, error) {
		return c.findQueue(r)
	})
	route(c, "cloudtasks.queues.patch", "PATCH "+queue, func(r *http.Request, update *cloudtasks.Queue) (*cloudtasks.Queue, error) {
		old, err := c.findQueue(r)
		if err != nil {
			return nil, err
		}
		c.Queue = patched(old, update, r.URL.Query().Get("updateMask"))
		return c.Queue, nil
	})
	route(c, "cloudtasks.queues.purge", "POST "+queue+"/purge", func(r *http.Request, _ *none) (*cloudtasks.Queue, error) {
		queue, err := c.findQueue(r)
		if err == nil {
			c.Tasks = nil
		}
		return queue, err
	})
	route(c, "cloudtasks.tasks.create", "POST "+queue+"/tasks", c.createTask)
	c.routePolicy("cloudtasks.queues", http.MethodPost, queue, func(r *http.Request) (string, error) {
		_, err := c.findQueue(r)
		return "queue", err
	})
}

func (c *Cloud) findQueue(r *http.Request) (*cloudtasks.Queue, error) {
	name := c.location(r) + "/queues/draftsnap"
	if c.Queue == nil || c.Queue.Name != name {
		return nil, notFound(name)
	}
	return c.Queue, nil
}

// createTask is only ever called by the function.
func (c *Cloud) createTask(r *http.Request, in *cloudtasks.CreateTaskRequest) (*cloudtasks.Task, error) {
	if _, err := c.findQueue(r); err != nil {
		return nil, err
	}
	caller := c.Function.ServiceConfig.ServiceAccountEmail
	identity := in.Task.HttpRequest.OidcToken.ServiceAccountEmail
	if !c.Allows("queue", caller, "cloudtasks.enqueuer") || !c.Allows(identity, caller, "iam.serviceAccountUser") {
		return nil, Denied
	}
	if slices.ContainsFunc(c.Tasks, func(task *cloudtasks.Task) bool { return task.Name == in.Task.Name }) {
		return nil, exists(in.Task.Name)
	}
	c.Tasks = append(c.Tasks, in.Task)
	return in.Task, nil
}

// Task returns the nth task that was created, or nil. It is safe at any time.
func (c *Cloud) Task(n int) *cloudtasks.Task {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n >= len(c.Tasks) {
		return nil
	}
	return c.Tasks[n]
}
