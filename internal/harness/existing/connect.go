package existing

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Registers auth-provider: oidc.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/podproof/podproof/internal/base/usage"
)

// The names in the suite's kubeconfig. They differ, since the e2e framework takes
// a cluster that has the context's name for the context's cluster.
const (
	suiteContext = "context"
	suiteCluster = "cluster"
)

// Connection is the way to a cluster, for this process and for the suite's.
type Connection struct {
	Client kubernetes.Interface
	// Kubeconfig is a file of podproof's that holds the chosen context and nothing else.
	Kubeconfig string
	// Context is the user's name for it.
	Context string

	// origin is the user's file, and user the credentials as they were read from it.
	origin string
	user   *clientcmdapi.AuthInfo
}

// Connect reads the kubeconfig, and sends no request. Close what it returns.
func Connect(o Options) (Connection, error) {
	c := Connection{origin: o.Kubeconfig, Context: o.Context}
	read := c.readFile
	if o.InCluster {
		read = c.readInCluster
	}
	config, err := read()
	if err != nil {
		return Connection{}, usage.Wrap(err)
	}
	if err := c.open(config); err != nil {
		c.Close()
		return Connection{}, usage.Wrap(fmt.Errorf("context %q of %s: %w", c.Context, cmp.Or(c.origin, "--in-cluster"), err))
	}
	return c, nil
}

// findContext looks where kubectl would: naming a context is choosing a cluster.
func (c *Connection) findContext() error {
	files := clientcmd.NewDefaultClientConfigLoadingRules().GetLoadingPrecedence()
	errs := fmt.Errorf("--context: %q is in none of %v", c.Context, files)
	for _, file := range files {
		config, err := clientcmd.LoadFromFile(file)
		if err == nil && config.Contexts[c.Context] != nil {
			c.origin = file
			return nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = errors.Join(errs, fmt.Errorf("%s: %w", file, err))
		}
	}
	return errs
}

// readInCluster names the token's file, and does not hold the token.
func (c *Connection) readInCluster() (*clientcmdapi.Config, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("--in-cluster: %w", err)
	}
	const name = "in-cluster"
	c.Context = name
	return &clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthority: config.CAFile}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {TokenFile: config.BearerTokenFile}},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
	}, nil
}

// readFile makes the file's paths absolute. It has none of client-go's fallbacks, to a local port or to a pod's credentials.
func (c *Connection) readFile() (*clientcmdapi.Config, error) {
	if c.origin == "" {
		if err := c.findContext(); err != nil {
			return nil, err
		}
	}
	config, err := only(c.origin).Load()
	if err == nil {
		switch c.Context = cmp.Or(c.Context, config.CurrentContext); {
		case c.Context == "":
			err = errors.New("it has no current context; name one with --context")
		case config.Contexts[c.Context] == nil:
			err = fmt.Errorf("it has no context %q, only %q", c.Context, slices.Sorted(maps.Keys(config.Contexts)))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig %s: %w", c.origin, err)
	}
	return config, nil
}

func only(file string) *clientcmd.ClientConfigLoadingRules {
	return &clientcmd.ClientConfigLoadingRules{ExplicitPath: file}
}

// open writes the chosen context to a file of its own, and connects through that, as the suite will.
func (c *Connection) open(from *clientcmdapi.Config) error {
	chosen := from.Contexts[c.Context]
	if from.Clusters[chosen.Cluster] == nil {
		return fmt.Errorf("there is no cluster %q", chosen.Cluster)
	}
	if chosen.AuthInfo != "" && from.AuthInfos[chosen.AuthInfo] == nil {
		return fmt.Errorf("there is no user %q", chosen.AuthInfo)
	}
	minified := clientcmdapi.NewConfig()
	minified.CurrentContext = suiteContext
	minified.Contexts[suiteContext] = &clientcmdapi.Context{Cluster: suiteCluster, AuthInfo: chosen.AuthInfo}
	minified.Clusters[suiteCluster] = from.Clusters[chosen.Cluster]
	if c.user = from.AuthInfos[chosen.AuthInfo]; c.user != nil {
		minified.AuthInfos[chosen.AuthInfo] = c.user.DeepCopy()
	}
	scratch, err := os.MkdirTemp("", "podproof-")
	if err != nil {
		return err
	}
	c.Kubeconfig = filepath.Join(scratch, "kubeconfig")
	if err := clientcmd.WriteToFile(*minified, c.Kubeconfig); err != nil {
		return err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*minified, suiteContext, &clientcmd.ConfigOverrides{}, only(c.Kubeconfig)).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS, config.Burst, config.WarningHandler = 100, 200, rest.NoWarnings{}
	c.Client, err = kubernetes.NewForConfig(config)
	return err
}

// Close removes what Connect wrote.
func (c Connection) Close() {
	if c.Kubeconfig == "" {
		return
	}
	if err := c.returnTokens(); err != nil {
		fmt.Fprintf(os.Stderr, "The refreshed tokens could not be saved in %s, so you may have to log in again: %v\n", c.origin, err)
	}
	_ = os.RemoveAll(filepath.Dir(c.Kubeconfig))
}

// returnTokens saves what an auth provider has refreshed, as kubectl would. The old tokens may be void.
func (c Connection) returnTokens() error {
	if c.user == nil || c.user.AuthProvider == nil {
		return nil
	}
	used, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err != nil {
		return err
	}
	for name, user := range used.AuthInfos {
		if !maps.Equal(user.AuthProvider.Config, c.user.AuthProvider.Config) {
			return clientcmd.PersisterForUser(only(c.origin), name).Persist(user.AuthProvider.Config)
		}
	}
	return nil
}
