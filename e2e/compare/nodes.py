"""The workloads that the exporters are compared on. Each function returns a text that a scrape has once it has them all."""
import contextlib, hashlib, json, os, pathlib, secrets, ssl, subprocess, time, urllib.request

ROOT = "/sys/fs/cgroup"
CONTAINERS = 40
FILES = 100_000
PODS = 20
NODE = "10.88.0.1"
API = f"https://{NODE}:6443"
KUBERNETES = pathlib.Path("/etc/kubernetes")
sleepers, containers = [], []


def sh(command):
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def grow_units(count):
    """Makes sure of that many sleeping units."""
    if not sleepers:
        os.mkdir(f"{ROOT}/load.slice")
        for d in (ROOT, f"{ROOT}/load.slice"):
            open(f"{d}/cgroup.subtree_control", "w").write("+cpu +memory +io +pids")
    for i in range(len(sleepers), count):
        d = f"{ROOT}/load.slice/w{i}.service"
        os.mkdir(d)
        sleepers.append(subprocess.Popen(["busybox", "sh", "-c", f"echo $$ >{d}/cgroup.procs; exec busybox sleep 99999"]))
    return f"w{count - 1}.service"


def pack_busybox():
    sh("mkdir -p /tmp/image/bin && cp /bin/busybox /tmp/image/bin && tar -C /tmp/image -cf /tmp/layer.tar .")


def start_containers():
    """Every fourth container writes and loops for as long as its quota lets it. The rest sleep."""
    pack_busybox()
    sh("systemctl start docker && docker import /tmp/layer.tar busybox")
    busy = "while :; do busybox dd if=/dev/zero of=/f bs=64k count=4 conv=fsync; busybox ping -c1 127.0.0.1; done >/dev/null 2>&1"
    for i in range(CONTAINERS):
        script = busy if i >= CONTAINERS * 3 // 4 else "exec busybox sleep 99999"
        run = f"docker run -d --name c{i} --cpus {0.05 if script == busy else 1} -m 64m busybox /bin/busybox sh -c '{script}'"
        containers.append(sh(run).strip())
    return containers[-1]


def add_large_container():
    """Fills the first container's layer with small files."""
    if not containers:
        start_containers()
    layer = sh("docker inspect --format '{{.GraphDriver.Data.UpperDir}}' c0").strip()
    for i in range(FILES):
        if i % 1000 == 0:
            os.mkdir(folder := f"{layer}/{i}")
        os.close(os.open(f"{folder}/{i}", os.O_CREAT))
    return containers[-1]


def start_api_server():
    """Starts etcd and the API server, and returns a function that calls the API. Pods that name their node need no controller."""
    token = secrets.token_hex()
    (KUBERNETES / "token").write_text(token)
    (KUBERNETES / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    # The API server makes this key pair. The kubelet and the exporter know it by other names.
    certificate, key = KUBERNETES / "apiserver.crt", KUBERNETES / "apiserver.key"
    for name, file in {"cluster.crt": certificate, "ca.crt": certificate, "cluster.key": key}.items():
        (KUBERNETES / name).symlink_to(file)
    etcd = "http://127.0.0.1:2379"
    start("etcd", f"--data-dir=/run/etcd --log-level=warn --listen-client-urls={etcd} --advertise-client-urls={etcd}")
    start("kube-apiserver", f"--etcd-servers={etcd} --bind-address={NODE} --advertise-address={NODE} --cert-dir={KUBERNETES}"
          f" --token-auth-file={KUBERNETES}/tokens.csv --service-account-issuer={API}"
          f" --service-account-key-file={certificate} --service-account-signing-key-file={key} --service-cluster-ip-range=10.96.0.0/24"
          " --enable-priority-and-fairness=false --disable-admission-plugins=ServiceAccount")

    def call(path, body=None):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = urllib.request.Request(API + path, body and json.dumps(body).encode(), headers)
        urllib.request.urlopen(request, context=ssl.create_default_context(cafile=certificate)).close()

    while True:
        with contextlib.suppress(OSError):
            call("/readyz")
            call("/api/v1/namespaces/default")
            return call
        time.sleep(5)


def start(program, arguments):
    # Garbage collection and vector instructions are slow to emulate.
    sh(f"systemd-run --quiet --unit={program} -p Restart=always -E GOGC=400 -E GODEBUG=cpu.all=off /job/{program} {arguments}")


def import_pause_image():
    pack_busybox()
    tmp = pathlib.Path("/tmp")
    layers = ["sha256:" + hashlib.sha256((tmp / "layer.tar").read_bytes()).hexdigest()]
    (tmp / "config.json").write_text(json.dumps({"architecture": "amd64", "os": "linux",
        "config": {"Entrypoint": ["/bin/busybox", "sleep", "99999"]}, "rootfs": {"type": "layers", "diff_ids": layers}}))
    (tmp / "manifest.json").write_text(json.dumps([{"Config": "config.json", "RepoTags": ["pause:1"], "Layers": ["layer.tar"]}]))
    sh("tar -cC /tmp manifest.json config.json layer.tar | ctr --namespace=k8s.io images import -")


def start_pods():
    """Starts an API server and a kubelet, with pods of one sleeping container each."""
    sh(f"""mkdir -p {KUBERNETES}/static
        cp -r node {KUBERNETES}/
        install -D node/containerd.toml /etc/containerd/config.toml
        install -D node/pods.conflist /etc/cni/net.d/10-pods.conflist
        ip link add cni0 address 02:00:00:00:00:01 up type bridge
        ip address add {NODE}/24 dev cni0
        systemctl start containerd""")
    import_pause_image()
    call = start_api_server()
    for i in range(PODS):
        call("/api/v1/namespaces/default/pods", {"metadata": {"name": f"p{i}"}, "spec": {"nodeName": "node",
            "containers": [{"name": "app", "image": "pause:1", "resources": {"limits": {"cpu": "50m", "memory": "64Mi"}}}]}})
    start("kubelet", f"--kubeconfig={KUBERNETES}/node/admin.conf --config={KUBERNETES}/node/kubelet.yaml --hostname-override=node --node-ip={NODE}")
    while len(running := [task for task in sh("ctr --namespace=k8s.io tasks list").splitlines() if "RUNNING" in task]) < 2 * PODS:
        time.sleep(20)
    return running[-1].split()[0]
