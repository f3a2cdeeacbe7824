package scenario

import (
	"cmp"
	"slices"

	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubelet/config/v1beta1"
	kubeletconfig "k8s.io/kubernetes/pkg/kubelet/apis/config"
	conversion "k8s.io/kubernetes/pkg/kubelet/apis/config/v1beta1"
	"k8s.io/kubernetes/pkg/kubelet/apis/config/validation"

	"github.com/podproof/podproof/internal/base/document"
)

// The values of Step.Pressure that begin one.
const (
	Memory = "memory"
	Disk   = "disk"
	PID    = "pid"
)

func (k *stepChecker) checkPressure(kind string, at document.Node) error {
	switch {
	case kind == End && k.pressed == nil:
		return at.Errorf("no earlier step began a pressure")
	case kind == End:
		k.pressed = nil
		return nil
	case k.held != nil:
		return at.Errorf("a pressure cannot begin while a crash point holds a call")
	}
	k.pressed, k.heldFor = &at, 0
	return cmp.Or(oneOf(at, kind, Memory, Disk, PID, End), k.needsKubelet(at))
}

func (k *stepChecker) checkStaticPod(o Object, at document.Node) error {
	if o.Pod() == nil {
		return at.At("kind").Errorf("a static pod is a Pod")
	}
	if _, taken := k.made[o.key()]; taken && !slices.Contains(k.static, o.GetName()) {
		return at.At("metadata.name").Errorf("there is already a Pod named %q that is not static", o.GetName())
	}
	k.made[o.key()], k.static = o, append(k.static, o.GetName())
	if needs := dependencies(o); needs != nil {
		return at.At(needs[0].path).Errorf("a static pod cannot use a %s", needs[0].kind)
	}
	if o.Pod().Spec.ServiceAccountName != "" {
		return at.At("spec.serviceAccountName").Errorf("a static pod cannot use a ServiceAccount")
	}
	return nil
}

func (k *stepChecker) checkRemoval(name string, at document.Node) error {
	if !slices.Contains(k.static, name) {
		return at.Errorf("there is no static pod named %q by this step", name)
	}
	return nil
}

// checkKubeletSettings asks the pinned kubelet's code, since a kubelet that refuses to start would be blamed for it.
func checkKubeletSettings(at document.Node) error {
	var written v1beta1.KubeletConfiguration
	var config kubeletconfig.KubeletConfiguration
	if err := at.Decode(&written); err != nil {
		return err
	}
	// These depend on the node and its release.
	written.FeatureGates, written.FailCgroupV1 = nil, new(false)
	conversion.SetDefaults_KubeletConfiguration(&written)
	err := conversion.Convert_v1beta1_KubeletConfiguration_To_config_KubeletConfiguration(&written, &config, nil)
	if err == nil {
		err = validation.ValidateKubeletConfiguration(&config, utilfeature.DefaultFeatureGate)
	}
	if err != nil {
		return at.Errorf("%v", err)
	}
	return nil
}
