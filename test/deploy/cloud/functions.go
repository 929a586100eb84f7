package cloud

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"google.golang.org/api/cloudfunctions/v2"
)

// FunctionURL is that of the function's Cloud Run service.
const FunctionURL = "https://draftsnap-a1b2c3d4e5-uc.a.run.app"

func (c *Cloud) routeFunctions() {
	const location = "/cloudfunctions/v2/projects/{project}/locations/{region}"
	const function = location + "/functions/draftsnap"
	route(c, "cloudfunctions.runtimes.list", "GET "+location+"/runtimes", func(*http.Request, *none) (*cloudfunctions.ListRuntimesResponse, error) {
		return &cloudfunctions.ListRuntimesResponse{Runtimes: []*cloudfunctions.Runtime{{Name: "go127", Environment: "GEN_2", Stage: "GA"}}}, nil
	})
	route(c, "cloudfunctions.functions.list", "GET "+location+"/functions", func(*http.Request, *none) (*cloudfunctions.ListFunctionsResponse, error) {
		list := []*cloudfunctions.Function{{Name: "projects/" + c.Project + "/locations/asia-east1/functions/not-draftsnap", Environment: "GEN_2"}}
		if c.Function != nil {
			list = append(list, c.Function)
		}
		return &cloudfunctions.ListFunctionsResponse{Functions: list}, nil
	})
	route(c, "cloudfunctions.functions.get", "GET "+function, func(r *http.Request, _ *none) (*cloudfunctions.Function, error) {
		return c.findFunction(r)
	})
	route(c, "cloudfunctions.functions.generateUploadUrl", "POST "+location+"/functions/generateUploadUrl", c.uploadURL)
	route(c, "cloudfunctions.functions.create", "POST "+location+"/functions", c.createFunction)
	route(c, "cloudfunctions.functions.patch", "PATCH "+function, c.patchFunction)
	route(c, "cloudfunctions.functions.delete", "DELETE "+function, c.deleteFunction)
	route(c, "cloudfunctions.operations.get", "GET "+location+"/operations/{id}", func(*http.Request, *none) (*cloudfunctions.Operation, error) {
		return c.operation, nil
	})
	c.mux.HandleFunc("PUT /upload", func(_ http.ResponseWriter, r *http.Request) {
		c.Source, _ = io.ReadAll(r.Body) // a short zip fails the build
	})

	const service = "/run/v1/projects/{project}/locations/{region}/services/draftsnap"
	c.routePolicy("run.services", http.MethodGet, service, func(r *http.Request) (string, error) {
		function, err := c.findFunction(r)
		if err == nil && function.ServiceConfig == nil {
			err = notFound("draftsnap")
		}
		return "function", err
	})
}

// location returns the resource name of the region in a request's path.
func (c *Cloud) location(r *http.Request) string {
	return "projects/" + c.Project + "/locations/" + r.PathValue("region")
}

func (c *Cloud) findFunction(r *http.Request) (*cloudfunctions.Function, error) {
	name := c.location(r) + "/functions/draftsnap"
	if c.Function == nil || c.Function.Name != name {
		return nil, notFound(name)
	}
	return c.Function, nil
}

func (c *Cloud) uploadURL(r *http.Request, _ *cloudfunctions.GenerateUploadUrlRequest) (*cloudfunctions.GenerateUploadUrlResponse, error) {
	return &cloudfunctions.GenerateUploadUrlResponse{
		UploadUrl:     "http://" + r.Host + "/upload",
		StorageSource: &cloudfunctions.StorageSource{Bucket: "gcf-v2-uploads-" + c.Number, Object: "source.zip"},
	}, nil
}

func (c *Cloud) createFunction(r *http.Request, function *cloudfunctions.Function) (*cloudfunctions.Operation, error) {
	if c.Function != nil {
		return nil, exists(c.Function.Name)
	}
	// This is all that a failed first build leaves.
	c.Function = &cloudfunctions.Function{Name: function.Name, Environment: "GEN_2", State: "FAILED", BuildConfig: function.BuildConfig}
	return c.build(r, function), nil
}

func (c *Cloud) patchFunction(r *http.Request, update *cloudfunctions.Function) (*cloudfunctions.Operation, error) {
	old, err := c.findFunction(r)
	if err != nil {
		return nil, err
	}
	return c.build(r, patched(old, update, r.URL.Query().Get("updateMask"))), nil
}

// build makes function the one that is deployed, unless its build fails.
func (c *Cloud) build(r *http.Request, function *cloudfunctions.Function) *cloudfunctions.Operation {
	if problem := c.buildProblem(function); problem != "" {
		return c.finish(r, problem)
	}
	function.Environment = "GEN_2"
	function.State = "ACTIVE"
	function.Labels = nil // they only name the tool, and would set like deployments apart
	function.Url = "https://" + r.PathValue("region") + "-" + c.Project + ".cloudfunctions.net/draftsnap"
	function.ServiceConfig.Uri = FunctionURL
	function.ServiceConfig.Service = c.location(r) + "/services/draftsnap"
	c.Function = function
	return c.finish(r, "")
}

func (c *Cloud) buildProblem(function *cloudfunctions.Function) string {
	if len(c.BuildErrors) > 0 {
		problem := c.BuildErrors[0]
		c.BuildErrors = c.BuildErrors[1:]
		return problem
	}
	builder := function.BuildConfig.ServiceAccount[strings.LastIndex(function.BuildConfig.ServiceAccount, "/")+1:]
	for _, role := range []string{"logging.logWriter", "artifactregistry.writer", "storage.objectViewer"} {
		if !c.Allows("project", builder, role) {
			return "Could not build the function due to a missing permission on the build service account."
		}
	}
	from := function.BuildConfig.Source.StorageSource
	if c.Buckets[from.Bucket] != nil { // and not the bucket behind an upload URL
		object, err := c.objects.GetObject(from.Bucket, from.Object)
		if err != nil {
			return "The source cannot be read: " + err.Error()
		}
		c.Source = object.Content
	}
	source, err := zip.NewReader(bytes.NewReader(c.Source), int64(len(c.Source)))
	if err == nil {
		_, err = fs.Stat(source, "go.mod")
	}
	if err != nil {
		return "Build failed: " + err.Error()
	}
	return ""
}

func (c *Cloud) deleteFunction(r *http.Request, _ *none) (*cloudfunctions.Operation, error) {
	if _, err := c.findFunction(r); err != nil {
		return nil, err
	}
	c.Function = nil
	c.dropPolicy("function")
	return c.finish(r, ""), nil
}

// finish returns an operation that is over, and that failed if there is a problem.
func (c *Cloud) finish(r *http.Request, problem string) *cloudfunctions.Operation {
	const invalidArgument = 3
	c.operation = &cloudfunctions.Operation{
		Name:     c.location(r) + "/operations/1",
		Done:     true,
		Metadata: []byte(`{"@type": "type.googleapis.com/google.cloud.functions.v2.OperationMetadata", "stages": [{"name": "BUILD", "state": "COMPLETE"}]}`),
	}
	if problem != "" {
		c.operation.Error = &cloudfunctions.Status{Code: invalidArgument, Message: problem}
	}
	return c.operation
}
