package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
)

// Caller returns the name of the user that the API server takes this client for.
func (c *Client) Caller(ctx context.Context) (string, error) {
	const version = "authentication.k8s.io/v1"
	var review struct {
		Status struct {
			UserInfo struct {
				Username string `json:"username"`
			} `json:"userInfo"`
		} `json:"status"`
	}
	request := c.core.Post().AbsPath("/apis", version).Resource("selfsubjectreviews").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body([]byte(`{"apiVersion":"` + version + `","kind":"SelfSubjectReview"}`))
	if err := readJSON(ctx, request, &review); err != nil {
		return "", fmt.Errorf("ask the API server who is calling: %w", err)
	}
	return review.Status.UserInfo.Username, nil
}
