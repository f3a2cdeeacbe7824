package framework

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"

	"github.com/onsi/ginkgo/v2"
	certificates "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
)

// SignPodCertificates answers each open request in the spec's namespace with a certificate whose common name is that of its pod. It needs history.Disposable.
func (r *Run) SignPodCertificates(ctx context.Context) {
	ginkgo.GinkgoHelper()
	requests := r.Client.CertificatesV1().PodCertificateRequests(r.Namespace)
	all, err := requests.List(ctx, metav1.ListOptions{})
	Must(err)
	for _, request := range all.Items {
		if len(request.Status.Conditions) > 0 {
			continue
		}
		Must(issue(&request))
		_, err := requests.UpdateStatus(ctx, &request, metav1.UpdateOptions{})
		Must(err)
	}
}

// issue signs with a key that is thrown away, since a kubelet checks no signature.
func issue(request *certificates.PodCertificateRequest) error {
	asked, err := x509.ParseCertificateRequest(request.Spec.StubPKCS10Request)
	if err != nil {
		return err
	}
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	now := time.Now().Truncate(time.Second)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: request.Spec.PodName}, NotBefore: now, NotAfter: now.Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, asked.PublicKey, key)
	request.Status = certificates.PodCertificateRequestStatus{
		CertificateChain: string(pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: signed})),
		NotBefore:        &metav1.Time{Time: now}, BeginRefreshAt: &metav1.Time{Time: now.Add(time.Hour / 2)}, NotAfter: &metav1.Time{Time: template.NotAfter},
	}
	meta.SetStatusCondition(&request.Status.Conditions, metav1.Condition{Type: certificates.PodCertificateRequestConditionTypeIssued, Status: metav1.ConditionTrue, Reason: "Signed"})
	return err
}
