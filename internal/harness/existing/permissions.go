package existing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"

	"github.com/podproof/podproof"
	"github.com/podproof/podproof/framework/guarantee"
)

// rbacFile is both what users apply and what a run checks for.
const rbacFile = "deploy/rbac.yaml"

func (o Options) roles() []string {
	roles := []string{"podproof", "podproof-leases"}
	if o.DisruptNodes != "" {
		roles = append(roles, "podproof-disrupt")
	}
	if slices.Contains(o.hazards(), guarantee.GhostNode) {
		roles = append(roles, "podproof-ghost-node")
	}
	if o.allows(drivers) {
		roles = append(roles, "podproof-drivers")
	}
	if o.Tries {
		roles = append(roles, "podproof-try")
	}
	return roles
}

// permission is one verb on one thing.
type permission struct {
	what   string
	review authorizationv1.SelfSubjectAccessReviewSpec
}

func permissionsOf(roles []string) ([]permission, error) {
	content, err := podproof.Files.ReadFile(rbacFile)
	var all []permission
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); err == nil; {
		var role rbacv1.Role // A ClusterRole has the same fields, and a binding has no rules.
		if err = documents.Decode(&role); err == nil && slices.Contains(roles, role.Name) {
			for _, rule := range role.Rules {
				all = append(all, spellOut(rule, role.Namespace)...)
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return all, nil
}

func spellOut(rule rbacv1.PolicyRule, namespace string) (all []permission) {
	for _, verb := range rule.Verbs {
		for _, path := range rule.NonResourceURLs {
			all = append(all, permission{verb + " " + path, authorizationv1.SelfSubjectAccessReviewSpec{
				NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: verb, Path: path},
			}})
		}
		for _, name := range rule.Resources {
			on := &authorizationv1.ResourceAttributes{Verb: verb, Group: rule.APIGroups[0], Namespace: namespace}
			on.Resource, on.Subresource, _ = strings.Cut(name, "/")
			what := strings.TrimSuffix(verb+" "+name+"."+on.Group, ".")
			if namespace != "" {
				what += " in namespace " + namespace
			}
			all = append(all, permission{what, authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: on}})
		}
	}
	return all
}

// checkPermissions lists all that is missing at once.
func checkPermissions(ctx context.Context, client kubernetes.Interface, o Options) error {
	needed, err := permissionsOf(o.roles())
	if err != nil {
		return err
	}
	var missing []string
	for _, p := range needed {
		review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{Spec: p.review}, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("asking the cluster what this user may do: %w", err)
		}
		if !review.Status.Allowed {
			missing = append(missing, p.what)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("this user lacks permissions that %s grants:\n  %s", rbacFile, strings.Join(missing, "\n  "))
	}
	return nil
}
