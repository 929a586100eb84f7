package cloud

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/serviceusage/v1"
)

func (c *Cloud) routeProject() {
	const services = "/serviceusage/v1/projects/{project}/services"
	route(c, "serviceusage.services.list", "GET "+services, c.listServices)
	route(c, "serviceusage.services.get", "GET "+services+"/{service}", func(r *http.Request, _ *none) (*serviceusage.GoogleApiServiceusageV1Service, error) {
		return c.service(r.PathValue("service")), nil
	})
	route(c, "serviceusage.services.enable", "POST "+services+"/{service}/enable", func(r *http.Request, _ *none) (*serviceusage.Operation, error) {
		return c.enable(r.PathValue("service")), nil
	})
	route(c, "serviceusage.services.batchEnable", "POST "+services+"/batchEnable", func(_ *http.Request, in *serviceusage.BatchEnableServicesRequest) (*serviceusage.Operation, error) {
		return c.enable(in.ServiceIds...), nil
	})

	const project = "/cloudresourcemanager/v1/projects/{project}"
	route(c, "cloudresourcemanager.projects.get", "GET "+project, func(*http.Request, *none) (*cloudresourcemanager.Project, error) {
		number, err := strconv.ParseInt(c.Number, 10, 64)
		return &cloudresourcemanager.Project{ProjectId: c.Project, ProjectNumber: number, LifecycleState: "ACTIVE"}, err
	})
	// Terraform asks, and goes on when the API is off.
	route(c, "cloudbilling.projects.get", "GET /cloudbilling/v1/projects/{project}/billingInfo", func(*http.Request, *none) (none, error) {
		return none{}, nil
	})
	c.routePolicy("cloudresourcemanager.projects", http.MethodPost, project, func(*http.Request) (string, error) { return "project", nil })
}

const serviceSuffix = ".googleapis.com"

func (c *Cloud) service(name string) *serviceusage.GoogleApiServiceusageV1Service {
	state := "DISABLED"
	if c.Enabled[strings.TrimSuffix(name, serviceSuffix)] {
		state = "ENABLED"
	}
	return &serviceusage.GoogleApiServiceusageV1Service{
		Name:   "projects/" + c.Number + "/services/" + name,
		Parent: "projects/" + c.Number,
		State:  state,
		Config: &serviceusage.GoogleApiServiceusageV1ServiceConfig{Name: name},
	}
}

func (c *Cloud) listServices(*http.Request, *none) (*serviceusage.ListServicesResponse, error) {
	var list serviceusage.ListServicesResponse
	for _, api := range slices.Sorted(maps.Keys(c.Enabled)) {
		list.Services = append(list.Services, c.service(api+serviceSuffix))
	}
	return &list, nil
}

func (c *Cloud) enable(services ...string) *serviceusage.Operation {
	for _, service := range services {
		c.Enabled[strings.TrimSuffix(service, serviceSuffix)] = true
	}
	return &serviceusage.Operation{Name: "operations/noop.DONE_OPERATION", Done: true}
}
