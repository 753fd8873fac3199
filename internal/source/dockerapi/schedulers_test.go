package dockerapi_test

import (
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/docker"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

func TestAnAppsNamesHoldFromOneDeploymentToTheNext(t *testing.T) {
	const (
		built   = "com.docker.compose.project=shop com.docker.compose.service=web com.docker.compose.version=2.26.1"
		coolify = "coolify.resourceName=storefront com.docker.compose.project=xk4w8o com.docker.compose.oneoff=False com.docker.compose.service="
		ecs     = "com.amazonaws.ecs.task-definition-family=shop com.amazonaws.ecs.container-name="
	)
	for _, test := range []struct {
		name, labels, want string
		sandbox            bool
	}{
		{"shop-web-1", built + " com.docker.compose.container-number=1 com.docker.compose.oneoff=False", "shop/web compose", false},
		{"shop-web-run-3f2a", built + " com.docker.compose.oneoff=True", "shop/web-run compose", false},
		{"by-hand", built, "by-hand/ docker", false},
		{"shop_web.2.k3j4", built + " com.docker.swarm.service.name=shop_web com.docker.stack.namespace=shop", "shop/web docker", false},
		{"my_proxy.1.x9y8", "com.docker.swarm.service.name=my_proxy", "my_proxy/ docker", false},
		{"ecs-shop-7-web-e4b6", ecs + "web", "shop/web docker", false},
		{"ecs-shop-7-internalecspause-e4b6", ecs + "~internal~ecs~pause", "shop/~internal~ecs~pause docker", true},
		{"redis-5d1c-77", "com.hashicorp.nomad.alloc_id=5d1c-77", "redis/ docker", false},
		{"nomad_init_5d1c-77", "com.hashicorp.nomad.alloc_id=5d1c-77", "nomad_init/ docker", true},
		{"xk4w8o-101500123456", coolify + "xk4w8o-101500123456", "storefront/ compose", false},
		{"xk4w8o-173012654321", coolify + "xk4w8o-173012654321", "storefront/ compose", false},
		{"db-xk4w8o-173012", coolify + "db coolify.projectName=shop coolify.environmentName=production coolify.pullRequestId=0", "shop-storefront/db compose", false},
		{"db-xk4w8o-pr-7", coolify + "db-pr-7 coolify.environmentName=staging coolify.pullRequestId=7", "storefront-staging-preview/db compose", false},
		{"shop.web.1.upcoming-4711", "com.dokku.app-name=shop com.dokku.container-type=deploy com.dokku.process-type=web", "shop/web docker", false},
		{"shop.run.20311", "com.dokku.app-name=shop com.dokku.container-type=run", "shop/run docker", false},
		{"shop-web-9fceb02", "service=shop role=web destination=", "shop/web docker", false},
		{"shop-job-staging-9fceb02", "service=shop role=job destination=staging", "shop-staging/job docker", false},
		{"shop-db-primary", "service=shop role=db", "shop-db-primary/ docker", false},
		{"main_482141_1623449_9fceb02", "io.balena.service-name=main", "main/ docker", false},
		{"runner-x1-project-7-concurrent-0-5d1c-build", "com.gitlab.gitlab-runner.type=build", "gitlab-job/build docker", false},
	} {
		c := sourcetest.Named(sourcetest.IDA, test.name)
		c.Labels = map[string]string{}
		for label := range strings.FieldsSeq(test.labels) {
			key, value, _ := strings.Cut(label, "=")
			c.Labels[key] = value
		}
		n := sourcetest.NewNode(t)
		n.ServeEngine(n.Setting(docker.Socket), c)
		n.Start()
		n.Mkdir("/docker/" + c.ID)
		sourcetest.Equal(t, test.name+" is a sandbox", n.Want(c.ID+" "+test.want).Target(c.ID).Sandbox, test.sandbox)
	}
}
