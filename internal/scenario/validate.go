package scenario

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	_ "k8s.io/kubernetes/pkg/apis/apps/install" // These register defaults and conversions.
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	"k8s.io/kubernetes/pkg/capabilities"

	"github.com/podproof/podproof/internal/base/document"
)

// validate asks the pinned release's API server code whether it would take an object.
func validate(o Object, source document.Node) error {
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
	resource, strategy := kinds[o.Kind()].resource, kinds[o.Kind()].strategy
	defaulted := o.DeepCopyObject().(Manifest)
	if spec, _ := (Object{defaulted}).PodSpec(); spec != nil && spec.ServiceAccountName == "" {
		spec.ServiceAccountName = "default" // Admission fills it in before validation.
	}
	defaulted.SetNamespace("")
	legacyscheme.Scheme.Default(defaulted)
	rest.FillObjectMetaSystemFields(defaulted)
	internal, err := legacyscheme.Scheme.ConvertToVersion(defaulted, runtime.InternalGroupVersioner)
	if err != nil {
		return source.Errorf("%v", err)
	}
	ctx := request.WithNamespace(context.Background(), metav1.NamespaceDefault)
	ctx = request.WithRequestInfo(ctx, &request.RequestInfo{IsResourceRequest: true, APIGroup: resource.Group, APIVersion: resource.Version, Resource: resource.Resource})
	err = rest.BeforeCreate(strategy, ctx, internal)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && refusal.ErrStatus.Details != nil && len(refusal.ErrStatus.Details.Causes) > 0 {
		var errs []error
		for _, cause := range refusal.ErrStatus.Details.Causes {
			errs = append(errs, source.At(cause.Field).Errorf("%.400s", cause.Message))
		}
		return errors.Join(errs...)
	}
	if err != nil {
		return source.Errorf("%v", err)
	}
	return nil
}
