package cloud

import (
	"cmp"
	"net/http"
	"slices"

	"google.golang.org/api/cloudscheduler/v1"
)

// Every region has functions. These are the exceptions among the others.
const (
	RegionWithoutScheduler = "europe-north2"
	RegionWithoutTasks     = "europe-west9"
)

var (
	tasksRegions     = []string{"europe-west1", "us-central1"}
	schedulerRegions = []string{"europe-west1", RegionWithoutTasks, "us-central1"}
)

// routeRegions lists an API's regions, and returns a check of a request's region.
func (c *Cloud) routeRegions(api, path string, regions []string) func(*http.Request) error {
	route(c, api+".locations.list", "GET "+path, func(*http.Request, *none) (*cloudscheduler.ListLocationsResponse, error) {
		var list cloudscheduler.ListLocationsResponse
		for _, region := range regions {
			list.Locations = append(list.Locations, &cloudscheduler.Location{Name: "projects/" + c.Project + "/locations/" + region, LocationId: region})
		}
		return &list, nil
	})
	return func(r *http.Request) error {
		if !slices.Contains(regions, r.PathValue("region")) {
			return invalid("Location '%s' is not a valid location. Use ListLocations to list valid locations.", r.PathValue("region"))
		}
		return nil
	}
}

func (c *Cloud) routeScheduler() {
	const locations = "/cloudscheduler/v1/projects/{project}/locations"
	const jobs = locations + "/{region}/jobs"
	checkRegion := c.routeRegions("cloudscheduler", locations, schedulerRegions)

	route(c, "cloudscheduler.jobs.list", "GET "+jobs, func(r *http.Request, _ *none) (*cloudscheduler.ListJobsResponse, error) {
		var list cloudscheduler.ListJobsResponse
		if job, err := c.findJob(r); err == nil {
			list.Jobs = append(list.Jobs, job)
		}
		return &list, checkRegion(r)
	})
	route(c, "cloudscheduler.jobs.create", "POST "+jobs, func(r *http.Request, job *cloudscheduler.Job) (*cloudscheduler.Job, error) {
		if err := checkRegion(r); err != nil {
			return nil, err
		}
		if c.Job != nil {
			return nil, exists(c.Job.Name)
		}
		return c.saveJob(job), nil
	})
	route(c, "cloudscheduler.jobs.get", "GET "+jobs+"/draftsnap", func(r *http.Request, _ *none) (*cloudscheduler.Job, error) {
		return c.findJob(r)
	})
	route(c, "cloudscheduler.jobs.patch", "PATCH "+jobs+"/draftsnap", func(r *http.Request, update *cloudscheduler.Job) (*cloudscheduler.Job, error) {
		old, err := c.findJob(r)
		if err != nil {
			return nil, err
		}
		return c.saveJob(patched(old, update, r.URL.Query().Get("updateMask"))), nil
	})
	route(c, "cloudscheduler.jobs.resume", "POST "+jobs+"/draftsnap/resume", func(r *http.Request, _ *cloudscheduler.Job) (*cloudscheduler.Job, error) {
		return c.findJob(r) // no job here is ever paused
	})
	route(c, "cloudscheduler.jobs.delete", "DELETE "+jobs+"/draftsnap", func(r *http.Request, _ *none) (none, error) {
		_, err := c.findJob(r)
		if err == nil {
			c.Job = nil
		}
		return none{}, err
	})
}

func (c *Cloud) findJob(r *http.Request) (*cloudscheduler.Job, error) {
	name := c.location(r) + "/jobs/draftsnap"
	if c.Job == nil || c.Job.Name != name {
		return nil, notFound(name)
	}
	return c.Job, nil
}

func (c *Cloud) saveJob(job *cloudscheduler.Job) *cloudscheduler.Job {
	const defaultDoublings = 5
	job.State = "ENABLED"
	job.RetryConfig.MaxDoublings = cmp.Or(job.RetryConfig.MaxDoublings, defaultDoublings)
	c.Job = job
	return job
}
