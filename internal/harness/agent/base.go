package agent

import (
	"context"
	"fmt"
	"maps"
	"time"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	admissionapi "k8s.io/pod-security-admission/api"

	"github.com/podproof/podproof/internal/witness/nodeagent"
)

const (
	// Patience is how long an agent outlives its runner's last heartbeat.
	Patience     = 45 * time.Second
	beatInterval = 5 * time.Second
	// account is the name of the agents' service account, role and binding.
	account = "agent"
	// heartbeat is the name of the ConfigMap that every agent listens to.
	heartbeat = "heartbeat"
)

// Base is the namespace through which a run talks to its agents.
type Base struct {
	Client kubernetes.Interface
	// Prefix begins the names of all that is the run's.
	Prefix string
}

// Namespace returns the base's name.
func (b Base) Namespace() string {
	return b.Prefix + "agents"
}

// Open makes the namespace, with labels, and an account that may answer
// requests there and do nothing else.
func (b Base) Open(ctx context.Context, labels map[string]string) error {
	core, rbac, name, meta := b.Client.CoreV1(), b.Client.RbacV1(), b.Namespace(), metav1.ObjectMeta{Name: account}
	namespace := &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: maps.Clone(labels)}}
	metav1.SetMetaDataLabel(&namespace.ObjectMeta, admissionapi.EnforceLevelLabel, string(admissionapi.LevelPrivileged))
	_, err := core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if err == nil {
		_, err = core.ConfigMaps(name).Create(ctx, &v1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: heartbeat, Labels: map[string]string{nodeagent.AddressLabel: nodeagent.Everyone}},
			Data:       map[string]string{nodeagent.Beat: beat()},
		}, metav1.CreateOptions{})
	}
	if err == nil {
		_, err = core.ServiceAccounts(name).Create(ctx, &v1.ServiceAccount{ObjectMeta: meta, AutomountServiceAccountToken: new(false)}, metav1.CreateOptions{})
	}
	if err == nil {
		_, err = rbac.Roles(name).Create(ctx, &rbacv1.Role{
			ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"watch", "patch"}}},
		}, metav1.CreateOptions{})
	}
	if err == nil {
		_, err = rbac.RoleBindings(name).Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: account}, Subjects: b.subjects(),
		}, metav1.CreateOptions{})
	}
	return err
}

func (b Base) subjects() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: b.Namespace(), Name: account}}
}

// LetUntaint lets the agents change those nodes, so that a NoExecute taint does
// not outlive a runner that is killed. The role and its binding go with the namespace.
func (b Base) LetUntaint(ctx context.Context, nodes []string) error {
	rbac, name := b.Client.RbacV1(), b.Namespace()
	namespace, err := b.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: name, UID: namespace.UID}}}
	_, err = rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{
		ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes"}, ResourceNames: nodes, Verbs: []string{"get", "patch"}}},
	}, metav1.CreateOptions{})
	if err == nil {
		_, err = rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}, Subjects: b.subjects(),
		}, metav1.CreateOptions{})
	}
	return err
}

func beat() string {
	return time.Now().UTC().Format(time.RFC3339)
}

// Beat tells the agents that the runner lives, until ctx ends.
func (b Base) Beat(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, beatInterval)
		defer cancel()
		// If beats fail for long, the agents leave, and the specs say so.
		patch := fmt.Appendf(nil, `{"data": {%q: %q}}`, nodeagent.Beat, beat())
		_, _ = b.Client.CoreV1().ConfigMaps(b.Namespace()).Patch(ctx, heartbeat, types.MergePatchType, patch, metav1.PatchOptions{})
	}, beatInterval)
}

// Alive listens for a heartbeat as long as an agent would. It compares no clocks.
func (b Base) Alive(ctx context.Context) (bool, error) {
	var heard []string
	// The helpers of package wait would take a call that timed out for their own time running out.
	for tick, end := time.Tick(time.Second), time.Now().Add(Patience); ctx.Err() == nil && time.Now().Before(end); <-tick {
		object, err := b.Client.CoreV1().ConfigMaps(b.Namespace()).Get(ctx, heartbeat, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return false, err
		}
		if heard = append(heard, object.Data[nodeagent.Beat]); heard[0] != heard[len(heard)-1] {
			return true, nil
		}
	}
	return false, ctx.Err()
}
