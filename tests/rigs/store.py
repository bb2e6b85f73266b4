"""A real S3 server, SeaweedFS, which `make seaweedfs` installs. It contacts nothing but itself."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from pyarrow import fs

WEED = Path(sys.prefix, "seaweedfs", "bin", "weed")
BUCKET, KEY, SECRET = "graphs", "test-key-4f1c", "test-secret-9b7e"
USERS_KEY = "test-key-2d8a"  # For the other key, SeaweedFS makes any bucket that is written to.


def free_ports(count, host="127.0.0.1"):
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server((host, 0))).getsockname()[1] for _ in range(count)]


class Store:
    def __init__(self, folder, host="127.0.0.1"):
        folder.mkdir(parents=True, exist_ok=True)
        identity = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
        user = {"name": "user", "credentials": [{"accessKey": USERS_KEY, "secretKey": SECRET}]}
        identities = [identity | {"actions": ["Admin"]}, user | {"actions": ["Read", "Write", "List"]}]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        ports = dict(zip(names, free_ports(len(names), host), strict=True))
        options = ports | {"dir": folder, "ip": host, "ip.bind": host, "s3.config": folder / "s3.json"}
        options |= {"s3": "true", "s3.port.iceberg": 0, "master.telemetry": "false", "volume.max": 200}
        options |= {"master.volumeSizeLimitMB": 2000, "master.electionTimeout": "300ms"}
        options |= {"master.heartbeatInterval": "100ms", "volume.minFreeSpace": 0, "volume.preStopSeconds": 0}
        options |= {f"{part}.localSocket": folder / f"{part}.sock" for part in ("filer", "s3")}
        self._command = [WEED, "server", *(f"-{name}={value}" for name, value in options.items())]
        self._folder, self.address = folder, (host, ports["s3.port"])

        # With its endpoint, region and keys, a client has no reason to ask a metadata service.
        self.env = {
            "AWS_ENDPOINT_URL": f"http://{host}:{ports['s3.port']}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        self.files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=self.env["AWS_ENDPOINT_URL"],
            allow_bucket_creation=True,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 90
        while True:
            try:
                self.files.create_dir(BUCKET)
                # After its first write, a new server holds all others up for 15 s. A client would repeat
                # them, and an attempt that it had given up could land after its file was deleted.
                self.put("ready", bytes(4096))
                time.sleep(0.5)
                return self.put("ready", bytes(4096))
            except OSError:
                if time.monotonic() > deadline or self._process.poll() is not None:
                    self.kill()
                    raise
                time.sleep(0.1)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def put(self, key, content):
        with self.files.open_output_stream(f"{BUCKET}/{key}", compression=None) as file:
            file.write(content)

    def get(self, key):
        return self.files.open_input_file(f"{BUCKET}/{key}").read()

    def keys(self, prefix):
        listed = self.files.get_file_info(fs.FileSelector(f"{BUCKET}/{prefix}", True, recursive=True))
        return sorted(info.path.removeprefix(f"{BUCKET}/") for info in listed if info.is_file)
