package existing

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/podproof/podproof/internal/base/usage"
)

// Connection is the way to a cluster, for this process and for the suite's.
type Connection struct {
	Client              kubernetes.Interface
	Kubeconfig, Context string

	scratch string
}

// Connect reads the kubeconfig, and sends no request. Close what it returns.
func Connect(o Options) (c Connection, err error) {
	c.Kubeconfig, c.Context = o.Kubeconfig, o.Context
	switch {
	case o.InCluster:
		err = c.writeInClusterConfig()
	case o.Kubeconfig == "":
		err = c.findContext()
	}
	if given := c.Kubeconfig; err == nil {
		if err = c.load(); err != nil {
			err = fmt.Errorf("--kubeconfig %s: %w", given, err)
		}
	}
	if err != nil {
		c.Close()
		return Connection{}, usage.Wrap(err)
	}
	return c, nil
}

// findContext looks where kubectl would: naming a context is choosing a cluster.
func (c *Connection) findContext() error {
	files := clientcmd.NewDefaultClientConfigLoadingRules().GetLoadingPrecedence()
	for _, file := range files {
		if config, err := clientcmd.LoadFromFile(file); err == nil && config.Contexts[c.Context] != nil {
			c.Kubeconfig = file
			return nil
		}
	}
	return fmt.Errorf("--context: %q is in none of %v", c.Context, files)
}

// writeInClusterConfig gives the suite a file to load. It holds the token's path, not the token.
func (c *Connection) writeInClusterConfig() error {
	config, err := rest.InClusterConfig()
	if err == nil {
		c.scratch, err = os.MkdirTemp("", "podproof-")
	}
	if err != nil {
		return fmt.Errorf("--in-cluster: %w", err)
	}
	const name = "in-cluster"
	c.Kubeconfig = filepath.Join(c.scratch, "kubeconfig")
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthority: config.CAFile}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {TokenFile: config.BearerTokenFile}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, c.Kubeconfig)
}

// load has none of client-go's fallbacks, to a local port or to a pod's credentials.
func (c *Connection) load() (err error) {
	if c.Kubeconfig, err = filepath.Abs(c.Kubeconfig); err != nil {
		return err
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: c.Kubeconfig}).Load()
	if err != nil {
		return err
	}
	// The suite gets the context by name, so that switching the current one does not move a run.
	c.Context = cmp.Or(c.Context, file.CurrentContext)
	switch {
	case c.Context == "":
		return errors.New("it has no current context; name one with --context")
	case file.Contexts[c.Context] == nil:
		return fmt.Errorf("it has no context %q", c.Context)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, c.Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS, config.Burst, config.WarningHandler = 100, 200, rest.NoWarnings{}
	c.Client, err = kubernetes.NewForConfig(config)
	return err
}

// Close removes what Connect wrote.
func (c Connection) Close() {
	_ = os.RemoveAll(c.scratch)
}
