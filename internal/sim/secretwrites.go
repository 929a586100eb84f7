package sim

import (
	"hash/crc32"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

var (
	secretID = regexp.MustCompile(`^[\w-]{1,255}$`)
	region   = regexp.MustCompile(`^[a-z]+-[a-z]+\d+$`)
)

// Secrets returns the secrets by id.
func (g *Google) Secrets() map[string]*Secret {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.secrets)
}

func (g *Google) secretCreate(c *Call) Reply {
	var request struct {
		Annotations map[string]string `json:"annotations"`
		Replication struct {
			Automatic   *struct{} `json:"automatic"`
			UserManaged struct {
				Replicas []struct {
					Location string `json:"location"`
				} `json:"replicas"`
			} `json:"userManaged"`
		} `json:"replication"`
	}
	err := json.Unmarshal(c.Body, &request)
	id, s := c.Request.URL.Query().Get("secretId"), &Secret{Annotations: request.Annotations}
	for _, replica := range request.Replication.UserManaged.Replicas {
		s.Locations = append(s.Locations, replica.Location)
		if !region.MatchString(replica.Location) {
			return APIError(http.StatusBadRequest, "invalid", "Unsupported location: "+replica.Location)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err != nil, !secretID.MatchString(id), (request.Replication.Automatic == nil) == (s.Locations == nil):
		return APIError(http.StatusBadRequest, "invalid", "Request contains an invalid argument.")
	case g.secrets[id] != nil:
		return APIError(http.StatusConflict, "alreadyExists", "Secret ["+secretName(id)+"] already exists.")
	}
	g.secrets[id] = s
	return ok(secretResource{secretName(id), s.Annotations})
}

// onSecret serves a call to a secret that must exist, holding g.mu.
func (g *Google) onSecret(h func(c *Call, id string, s *Secret) Reply) handler {
	return cloud(func(c *Call) Reply {
		g.mu.Lock()
		defer g.mu.Unlock()
		id := strings.TrimSuffix(c.Request.PathValue("id"), ":addVersion")
		if g.secrets[id] == nil {
			return APIError(http.StatusNotFound, "notFound", "Secret ["+secretName(id)+"] not found.")
		}
		return h(c, id, g.secrets[id])
	})
}

func secretGet(_ *Call, id string, s *Secret) Reply {
	return ok(secretResource{secretName(id), s.Annotations})
}

func (g *Google) secretDelete(_ *Call, id string, _ *Secret) Reply {
	delete(g.secrets, id)
	return JSON(http.StatusOK, "{}")
}

type versionResource struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

func (s *Secret) version(id string, n int) versionResource {
	return versionResource{secretName(id) + "/versions/" + strconv.Itoa(n), s.Versions[n-1].State}
}

func versionAdd(c *Call, id string, s *Secret) Reply {
	var request struct {
		Payload struct {
			Data   []byte  `json:"data"`
			CRC32C *uint32 `json:"dataCrc32c,string"`
		} `json:"payload"`
	}
	err := json.Unmarshal(c.Body, &request)
	p := request.Payload
	if err != nil || len(p.Data) > 64<<10 || p.CRC32C != nil && *p.CRC32C != crc32.Checksum(p.Data, crc32.MakeTable(crc32.Castagnoli)) {
		return APIError(http.StatusBadRequest, "invalid", "Request contains an invalid argument.")
	}
	s.Versions = append(s.Versions, Version{p.Data, "ENABLED"})
	return ok(s.version(id, len(s.Versions)))
}

// versionList gives the newest first, two at a time.
func versionList(c *Call, id string, s *Secret) Reply {
	var page struct {
		Versions      []versionResource `json:"versions,omitempty"`
		NextPageToken string            `json:"nextPageToken,omitempty"`
	}
	from, _ := strconv.Atoi(c.Request.URL.Query().Get("pageToken"))
	for i := range slices.Backward(s.Versions) {
		if len(page.Versions) == 2 {
			page.NextPageToken = strconv.Itoa(i + 1)
			break
		}
		if from == 0 || i < from {
			page.Versions = append(page.Versions, s.version(id, i+1))
		}
	}
	return ok(page)
}

func versionDestroy(c *Call, id string, s *Secret) Reply {
	n, _ := strconv.Atoi(strings.TrimSuffix(c.Request.PathValue("version"), ":destroy"))
	switch {
	case n < 1 || n > len(s.Versions):
		return APIError(http.StatusNotFound, "notFound", "Secret Version not found.")
	case s.Versions[n-1].State == "DESTROYED":
		return APIError(http.StatusBadRequest, "failedPrecondition", "SecretVersion.state is already DESTROYED.")
	}
	s.Versions[n-1] = Version{State: "DESTROYED"}
	return ok(s.version(id, n))
}
