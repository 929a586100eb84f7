package cloud

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/api/storage/v1"
)

func (c *Cloud) routeStorage() {
	const bucket = "/storage/v1/b/{bucket}"
	route(c, "storage.buckets.insert", "POST /storage/v1/b", c.createBucket)
	route(c, "storage.buckets.get", "GET "+bucket, func(r *http.Request, _ *none) (*storage.Bucket, error) {
		return c.findBucket(r)
	})
	route(c, "storage.buckets.patch", "PATCH "+bucket, c.patchBucket)
	route(c, "storage.buckets.getIamPolicy", "GET "+bucket+"/iam", func(r *http.Request, _ *none) (policy, error) {
		_, err := c.findBucket(r)
		return c.policy("gs://" + r.PathValue("bucket")), err
	})
	route(c, "storage.buckets.setIamPolicy", "PUT "+bucket+"/iam", func(r *http.Request, in *policy) (*policy, error) {
		if _, err := c.findBucket(r); err != nil {
			return nil, err
		}
		return in, c.setPolicy("gs://"+r.PathValue("bucket"), *in)
	})
	route(c, "storage.buckets.delete", "DELETE "+bucket, c.deleteBucket)
	route(c, "storage.caches.list", "GET "+bucket+"/anywhereCaches/", func(*http.Request, *none) (none, error) { return none{}, nil })
	for _, path := range []string{bucket + "/o", bucket + "/o/", "/upload" + bucket + "/o"} {
		c.mux.Handle(path, c.objects.HTTPHandler())
	}
}

// AddBucket adds a bucket with no policy and no objects.
func (c *Cloud) AddBucket(bucket *storage.Bucket) {
	c.Buckets[bucket.Name] = bucket
	c.objects.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: bucket.Name})
}

func (c *Cloud) findBucket(r *http.Request) (*storage.Bucket, error) {
	bucket := c.Buckets[r.PathValue("bucket")]
	if bucket == nil {
		return nil, Error{http.StatusNotFound, "NOT_FOUND", "The specified bucket does not exist."}
	}
	return bucket, nil
}

func (c *Cloud) createBucket(_ *http.Request, bucket *storage.Bucket) (*storage.Bucket, error) {
	if c.Buckets[bucket.Name] != nil {
		return nil, exists("Your previous request to create the named bucket succeeded, and it")
	}
	number, err := strconv.ParseUint(c.Number, 10, 64)
	if err != nil {
		return nil, err
	}
	bucket.Id = bucket.Name
	bucket.ProjectNumber = number
	bucket.Location = strings.ToUpper(bucket.Location)
	c.AddBucket(bucket)
	for member, access := range map[string]string{"projectViewer": "Reader", "projectEditor": "Owner", "projectOwner": "Owner"} {
		for _, role := range []string{"roles/storage.legacyBucket", "roles/storage.legacyObject"} {
			c.Grant(Grant{Resource: "gs://" + bucket.Name, Member: member + ":" + c.Project, Role: role + access})
		}
	}
	return bucket, nil
}

func (c *Cloud) deleteBucket(r *http.Request, _ *none) (none, error) {
	name := r.PathValue("bucket")
	if err := c.objects.Backend().DeleteBucket(name); err != nil {
		return none{}, Error{http.StatusConflict, "FAILED_PRECONDITION", err.Error()}
	}
	delete(c.Buckets, name)
	c.dropPolicy("gs://" + name)
	return none{}, nil
}

// bucketPatch is the bucket as gcloud read it, with its changes. A null removes a field.
type bucketPatch struct {
	storage.Bucket
	Labels    map[string]*string `json:"labels"`
	Lifecycle json.RawMessage    `json:"lifecycle"`
}

func (c *Cloud) patchBucket(r *http.Request, in *bucketPatch) (*storage.Bucket, error) {
	bucket, err := c.findBucket(r)
	if err != nil {
		return nil, err
	}
	if bucket.Labels == nil {
		bucket.Labels = map[string]string{}
	}
	for key, value := range in.Labels {
		switch {
		case !labelKey.MatchString(key):
			return nil, invalid("Invalid label key %q", key)
		case value == nil:
			delete(bucket.Labels, key)
		default:
			bucket.Labels[key] = *value
		}
	}
	if in.IamConfiguration != nil {
		bucket.IamConfiguration = in.IamConfiguration
	}
	if in.Lifecycle != nil {
		bucket.Lifecycle = nil
		convert(in.Lifecycle, &bucket.Lifecycle)
	}
	return bucket, nil
}

var labelKey = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)
