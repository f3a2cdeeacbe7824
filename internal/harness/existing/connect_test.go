package existing

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	e2e "k8s.io/kubernetes/test/e2e/framework"
)

func connect(t *testing.T, dir, kubeconfig string) Connection {
	t.Helper()
	file := filepath.Join(dir, "config")
	if err := os.WriteFile(file, []byte(kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Connect(Options{Kubeconfig: file, Context: "staging"})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheSuiteReachesTheClusterThatWasConsentedTo(t *testing.T) {
	intended := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"gitVersion": "intended as %s"}`, r.TLS.ServerName)
	}))
	defer intended.Close()
	clashing := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"gitVersion": "clashing"}`) }))
	defer clashing.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ca.crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: intended.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	c := connect(t, dir, fmt.Sprintf(`
current-context: production
contexts: [{name: staging, context: {cluster: test, user: tester}}, {name: production, context: {cluster: staging, user: admin}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: ca.crt, tls-server-name: example.com}}, {name: staging, cluster: {server: %q}}]
users: [{name: tester, user: {token: a}}, {name: admin, user: {token: not-for-this-run}}]`, intended.URL, clashing.URL))

	e2e.TestContext.KubeConfig = c.Kubeconfig
	suite, err := e2e.LoadClientset()
	if err != nil {
		t.Fatal(err)
	}
	if version, err := suite.Discovery().ServerVersion(); err != nil || version.GitVersion != "intended as example.com" {
		t.Errorf("the suite reached %v, %v", version, err)
	}
	if content, err := os.ReadFile(c.Kubeconfig); err != nil || strings.Contains(string(content), "not-for-this-run") {
		t.Errorf("%v: the suite is given another user's token", err)
	}
	c.Close()
	if _, err := os.Stat(c.Kubeconfig); err == nil {
		t.Error("the copy of the credentials was left")
	}
}

func TestRefreshedOIDCTokensGoBackToTheUsersFile(t *testing.T) {
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	fresh := part(`{}`) + "." + part(`{"exp": 99999999999}`) + ".x"
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		// One answer serves as the issuer's description, its tokens and the cluster's version.
		_, _ = fmt.Fprintf(w, `{"token_endpoint": "https://%s/token", "access_token": "a", "id_token": %q, "refresh_token": "new", "gitVersion": %q}`, r.Host, fresh, r.Header.Get("Authorization"))
	}))
	defer server.Close()
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	c := connect(t, t.TempDir(), fmt.Sprintf(`
contexts: [{name: staging, context: {cluster: test, user: tester}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: tester, user: {auth-provider: {name: oidc, config: {client-id: a, idp-issuer-url: %[1]q, idp-certificate-authority-data: %[2]s, refresh-token: old}}}}]`, server.URL, ca))
	if version, err := c.Client.Discovery().ServerVersion(); err != nil || version.GitVersion != "Bearer "+fresh {
		t.Errorf("the cluster was given %v, %v", version, err)
	}
	c.Close()
	if saved, err := clientcmd.LoadFromFile(c.origin); err != nil || saved.AuthInfos["tester"].AuthProvider.Config["refresh-token"] != "new" {
		t.Errorf("%v: the user's file does not have the new refresh token", err)
	}
}
