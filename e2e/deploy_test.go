package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// deployed starts a worker as a manifest would, but on loopback and with the site's own cluster and store.
func (s *site) deployed(arguments []string, variables map[string]string, connections string) *daemon {
	s.t.Helper()
	known := s.do("tieout worker --help") + connections + " TEMPORAL_NAMESPACE AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_ENDPOINT_URL AWS_REGION "
	for name := range variables {
		if !regexp.MustCompile(`\b` + name + `\b`).MatchString(known) {
			s.t.Errorf("nothing reads the variable %s", name)
		}
	}
	s.write("deployed.yaml", connections)
	line := strings.Join(arguments, " ")
	if !strings.Contains(line, "--listen 0.0.0.0:9090") {
		s.t.Fatalf("%s does not listen where it is probed", line)
	}
	d := serving(s.start("POSTGRES_PASSWORD=x SHOP_PASSWORD=x TIEOUT_CONNECTIONS=deployed.yaml exec tieout %s", strings.Replace(line, "0.0.0.0:9090", "127.0.0.1:0", 1)))
	contains(s.t, d.said(), `"connections":"lake,shop"`)
	return d
}

func TestDeploy(t *testing.T) {
	deploy, err := filepath.Abs("../deploy")
	must(t, err)
	s := newSite(t).withCluster(false)

	s.run("the metrics of the dashboard and the docs", func(t *testing.T, s *site) {
		text := read(t, deploy+"/dashboard.json")
		if !json.Valid([]byte(text)) {
			t.Error("the dashboard is not JSON")
		}
		text += read(t, deploy+"/../docs/cluster.md")
		w := s.worker()
		exported := func(pattern string) (missing []string) {
			_, page := fetch(t, http.DefaultClient, http.MethodGet, w.url+"/metrics")
			names := regexp.MustCompile(pattern).FindAllString(text, -1)
			if len(names) == 0 {
				t.Fatalf("nothing fits %s", pattern)
			}
			return slices.DeleteFunc(names, func(name string) bool { return regexp.MustCompile(`(?m)^(# TYPE )?` + name + `\b`).MatchString(page) })
		}
		if missing := exported(`\b(tieout|process)_\w+`); len(missing) > 0 {
			t.Errorf("a new worker lacks %v", missing)
		}
		s.writeOrders(1000)
		s.start("tieout diff %s", bothFiles).exits(1)
		until(t, "the SDK's metrics", func() bool { return len(exported(`\btemporal_\w+`)) == 0 })
		if rows, bytes := metric(`tieout_rows_read_total{side="left"}`, w), metric("tieout_bytes_read_total", w); rows != 1000 || bytes < 2*1000*15 {
			t.Errorf("%v rows and %v bytes were counted", rows, bytes)
		}
	})

	s.run("Kubernetes", func(t *testing.T, s *site) {
		type probe struct {
			HTTPGet struct{ Path string } `yaml:"httpGet"`
		}
		type container struct {
			Args      []string
			Env       []struct{ Name, Value string }
			Startup   probe `yaml:"startupProbe"`
			Liveness  probe `yaml:"livenessProbe"`
			Readiness probe `yaml:"readinessProbe"`
		}
		var settings struct{ Data map[string]string }
		var deployment struct {
			Spec struct {
				Template struct {
					Spec struct{ Containers []container }
				}
			}
		}
		documents := strings.Split(read(t, deploy+"/kubernetes.yaml"), "\n---\n")
		must(t, yaml.Unmarshal([]byte(documents[0]), &settings))
		must(t, yaml.Unmarshal([]byte(documents[1]), &deployment))
		c, variables := deployment.Spec.Template.Spec.Containers[0], map[string]string{}
		for _, variable := range c.Env {
			variables[variable.Name] = variable.Value
		}
		w := s.deployed(c.Args, variables, settings.Data[filepath.Base(variables["TIEOUT_CONNECTIONS"])])
		for _, probe := range []probe{c.Startup, c.Liveness, c.Readiness} {
			if status, _ := fetch(t, http.DefaultClient, http.MethodGet, w.url+probe.HTTPGet.Path); status != http.StatusOK {
				t.Errorf("the probe %q is answered with %d", probe.HTTPGet.Path, status)
			}
		}
	})

	s.run("Compose", func(t *testing.T, s *site) {
		if _, err := exec.LookPath("docker-compose"); err != nil && os.Getenv("CI") != "true" {
			t.Skip(err)
		}
		command := "docker-compose --env-file /dev/null --file '" + deploy + "/compose.yaml' config --format json"
		contains(t, s.start("unset POSTGRES_PASSWORD S3_SECRET; %s", command).exits(1).said(), "of your own")
		var config struct {
			Services map[string]struct {
				Command     []string
				Environment map[string]string
				Ports       []struct {
					Host string `json:"host_ip"`
				}
			}
		}
		must(t, json.Unmarshal([]byte(s.do("POSTGRES_PASSWORD=x S3_SECRET=x %s", command)), &config))
		for _, name := range slices.Sorted(maps.Keys(config.Services)) {
			for _, port := range config.Services[name].Ports {
				if port.Host != "127.0.0.1" {
					t.Errorf("%s has a port on %q", name, port.Host)
				}
			}
		}
		worker := config.Services["worker"]
		s.deployed(worker.Command, worker.Environment, read(t, deploy+"/connections.yaml"))
		help := s.do("temporal server start-dev --help")
		contains(t, help, slices.DeleteFunc(config.Services["temporal"].Command, func(word string) bool { return !strings.HasPrefix(word, "--") })...)
	})
}
