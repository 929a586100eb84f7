package cloud

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/monitoring/v3"
)

func (c *Cloud) routeMonitoring() {
	const channels = "/monitoring/v3/projects/{project}/notificationChannels"
	route(c, "monitoring.channels.list", "GET "+channels, func(*http.Request, *none) (*monitoring.ListNotificationChannelsResponse, error) {
		return &monitoring.ListNotificationChannelsResponse{NotificationChannels: sortedValues(c.Channels)}, nil
	})
	route(c, "monitoring.channels.create", "POST "+channels, func(r *http.Request, channel *monitoring.NotificationChannel) (*monitoring.NotificationChannel, error) {
		channel.Name = newName(c.Channels, r, channel.DisplayName)
		c.Channels[channel.Name] = channel
		return channel, nil
	})
	route(c, "monitoring.channels.get", "GET "+channels+"/{id}", func(r *http.Request, _ *none) (*monitoring.NotificationChannel, error) {
		return find(c.Channels, r)
	})
	route(c, "monitoring.channels.patch", "PATCH "+channels+"/{id}", func(r *http.Request, update *monitoring.NotificationChannel) (*monitoring.NotificationChannel, error) {
		channel, err := find(c.Channels, r)
		if err == nil {
			*channel = *patched(channel, update, r.URL.Query().Get("updateMask"))
		}
		return channel, err
	})
	route(c, "monitoring.channels.delete", "DELETE "+channels+"/{id}", func(r *http.Request, _ *none) (none, error) {
		_, err := find(c.Channels, r)
		delete(c.Channels, resourceName(r))
		return none{}, err
	})

	const alerts = "/monitoring/v3/projects/{project}/alertPolicies"
	route(c, "monitoring.alerts.list", "GET "+alerts, func(*http.Request, *none) (*monitoring.ListAlertPoliciesResponse, error) {
		return &monitoring.ListAlertPoliciesResponse{AlertPolicies: sortedValues(c.Alerts)}, nil
	})
	route(c, "monitoring.alerts.create", "POST "+alerts, func(r *http.Request, alert *monitoring.AlertPolicy) (*monitoring.AlertPolicy, error) {
		return alert, c.saveAlert(newName(c.Alerts, r, alert.DisplayName), alert)
	})
	route(c, "monitoring.alerts.get", "GET "+alerts+"/{id}", func(r *http.Request, _ *none) (*monitoring.AlertPolicy, error) {
		return find(c.Alerts, r)
	})
	route(c, "monitoring.alerts.patch", "PATCH "+alerts+"/{id}", func(r *http.Request, update *monitoring.AlertPolicy) (*monitoring.AlertPolicy, error) {
		old, err := find(c.Alerts, r)
		if err != nil {
			return nil, err
		}
		alert := patched(old, update, r.URL.Query().Get("updateMask"))
		return alert, c.saveAlert(old.Name, alert)
	})
	route(c, "monitoring.alerts.delete", "DELETE "+alerts+"/{id}", func(r *http.Request, _ *none) (none, error) {
		_, err := find(c.Alerts, r)
		delete(c.Alerts, resourceName(r))
		return none{}, err
	})
}

func (c *Cloud) saveAlert(name string, alert *monitoring.AlertPolicy) error {
	if alert.AlertStrategy == nil || alert.AlertStrategy.NotificationRateLimit == nil {
		return invalid("A log-based alerting policy needs a notification rate limit.")
	}
	if slices.ContainsFunc(alert.NotificationChannels, func(channel string) bool { return c.Channels[channel] == nil }) {
		return invalid("A notification channel does not exist.")
	}
	alert.Name = name
	alert.Enabled = true // the default, and nothing here turns one off
	c.Alerts[name] = alert
	return nil
}

func resourceName(r *http.Request) string {
	return strings.TrimPrefix(r.URL.Path, "/monitoring/v3/")
}

func find[T any](resources map[string]*T, r *http.Request) (*T, error) {
	resource := resources[resourceName(r)]
	if resource == nil {
		return nil, notFound(resourceName(r))
	}
	return resource, nil
}

// newName makes an id from the display name, so that states can be compared.
// As at Google, two resources may have one display name.
func newName[T any](resources map[string]*T, r *http.Request, displayName string) string {
	for id := crc32.ChecksumIEEE([]byte(displayName)); ; id++ {
		name := fmt.Sprintf("%s/%d", resourceName(r), id)
		if resources[name] == nil {
			return name
		}
	}
}
