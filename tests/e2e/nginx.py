"""A real nginx with the shipped config, in front of two nodes."""

import http.client
import socket
import ssl
import subprocess
from contextlib import closing, suppress
from pathlib import Path

from server import Reply, wait_until

SHIPPED = Path(__file__).parents[2] / "deploy" / "nginx.conf"


class Nginx:
    def __init__(self, folder, nodes):
        folder.mkdir()
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]
        make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x"
        files = "-keyout key.pem -out certificate.pem -addext subjectAltName=IP:127.0.0.1"
        command = ["openssl", *make.split(), *files.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        self.context = ssl.create_default_context(cafile=folder / "certificate.pem")
        site = SHIPPED.read_text()
        for shipped, ours in {
            "10.0.0.11:8080": f"127.0.0.1:{nodes[0].port}",
            "10.0.0.12:8080": f"127.0.0.1:{nodes[1].port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/ssl/clickroll": str(folder),
        }.items():
            assert shipped in site
            site = site.replace(shipped, ours)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
            f"http {{ access_log {folder}/access.log; {paths}\n{site} }}"
        )
        self.process = subprocess.Popen(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"])
        wait_until(lambda: self.process.poll() is not None or self.is_listening())
        assert self.process.returncode is None

    def is_listening(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def ask(self, host, method, path, body=None, source="127.0.0.1", **headers):
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=60, source_address=(source, 0), context=self.context
        )
        with closing(connection):
            connection.request(method, path, body, {"Host": host, **headers})
            return Reply(connection.getresponse())

    def stop(self):
        self.process.terminate()
        self.process.wait()
