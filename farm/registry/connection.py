"""Requests to one repository, with the login and the certificates that Docker would use."""

import json
import random
import re
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin, urlsplit

import certifi

from farm.errors import LabError
from farm.model.repository import Repository, is_loopback
from farm.registry.login import DOCKER_HUB, TOKEN_USER, Login, config_path, login_for

CERTIFICATES = Path("/etc/docker/certs.d")
UNREACHABLE = "registry-unreachable"
FIRST_ANSWER_SECONDS = 10
READ_SECONDS = 60
WRITE_SECONDS = 600  # A registry may hash and move a whole upload before it answers.
# Docker's registry answers 500 while another push is writing the same tag.
BUSY = (429, 500, 502, 503, 504)
PAUSES_SECONDS = (0.2, 1, 3)
MAX_ANSWER_BYTES = 1 << 16

Body = Callable[[], Iterable[bytes]]  # It is called again if a token has expired.


class Connection:
    def __init__(self, repository: Repository, writes: bool) -> None:
        self.repository, self._writes = repository, writes
        self._is_local = is_loopback(f"//{repository.host}")
        self._authorization = ""
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    @contextmanager
    def ask(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str] | None = None,
        body: Body | None = None,
        allowed: Collection[int] = (),
        passing: Collection[int] = BUSY,
    ) -> Iterator[HTTPResponse]:
        """`path` starts at the repository. An error that is not `allowed` is raised.

        If the error is a `passing` one, the request is first sent again a few times.
        """
        url = urljoin(f"{self._root}{self.repository.path}/", path)
        is_ours = _server_in(url) == _server_in(self._root)

        def send() -> HTTPResponse:
            asked = request.Request(url, body and body(), dict(headers or {}), method=method)
            if self._authorization and is_ours:
                asked.add_unredirected_header("Authorization", self._authorization)
            return self._open(asked, WRITE_SECONDS if body else READ_SECONDS)

        response = send()
        if response.status == 401 and is_ours and response.url == url:
            self._log_in(response)
            response = send()
        for pause in PAUSES_SECONDS:
            if response.status in passing:
                response.close()
                time.sleep(pause * random.uniform(0.5, 1.5))
                response = send()
        with response:
            if response.status >= 300 and response.status not in allowed:
                raise self._refusal(response)
            yield response

    def read(self, response: HTTPResponse, count: int) -> bytes:
        """Fewer than `count` bytes only at the end of a whole answer."""
        try:
            data = response.read(count)
        except (OSError, HTTPException) as error:
            raise self._lost(error) from error
        if len(data) < count and response.length:
            raise self._lost("it closed the connection")
        return data

    @cached_property
    def _root(self) -> str:
        host = self.repository.host
        host = "registry-1.docker.io" if host == DOCKER_HUB else host
        for scheme in ("http", "https") if self._is_local else ("https",):
            try:
                root = f"{scheme}://{host}/v2/"
                with self._open(request.Request(root), FIRST_ANSWER_SECONDS) as response:
                    if response.status == 400:  # That is how a server with TLS answers plain HTTP.
                        raise self._refusal(response)
                    if response.status == 401:
                        self._log_in(response)
                return root
            except LabError as error:
                if error.code == "registry-denied":
                    raise
                failure = error
        raise failure

    def _open(self, asked: request.Request, seconds: float) -> HTTPResponse:
        try:
            self._require_private(asked.full_url)
            asked.add_header("User-Agent", "jetson-farm")  # Some proxies turn Python's own away.
            response: HTTPResponse = self._opener.open(asked, timeout=seconds)
            return response
        except HTTPError as error:
            return error  # type: ignore[return-value]
        except (OSError, HTTPException, ValueError) as error:
            raise self._lost(getattr(error, "reason", None) or error) from error

    @cached_property
    def _opener(self) -> request.OpenerDirector:
        connection = self

        class Redirects(request.HTTPRedirectHandler):
            def redirect_request(self, *arguments: Any) -> request.Request | None:
                connection._require_private(arguments[-1])
                return super().redirect_request(*arguments)

        proxies = request.ProxyHandler({} if self._is_local else None)
        return request.build_opener(proxies, Redirects, request.HTTPSHandler(context=self._tls))

    @cached_property
    def _has_certificates(self) -> bool:
        """They are slow to load, and plain HTTP needs none."""
        self._tls.load_default_certs()
        if not any(ssl.get_default_verify_paths()[:2]):  # A Python that brings its own OpenSSL.
            self._tls.load_verify_locations(certifi.where())
        for authority in (CERTIFICATES / self.repository.host).glob("*.crt"):
            self._tls.load_verify_locations(authority)
        for own in (CERTIFICATES / self.repository.host).glob("*.cert"):
            self._tls.load_cert_chain(own, own.with_suffix(".key"))
        return True

    def _require_private(self, url: str) -> None:
        scheme, host = urlsplit(url)[:2]
        is_local = scheme == "http" and self._is_local and is_loopback(url)
        if not (is_local or (scheme == "https" and self._has_certificates)):
            raise self._lost(f"it leads to {scheme}://{host}, and plain HTTP is for loopback only")

    @cached_property
    def _login(self) -> Login | None:
        return login_for(self.repository.host)

    def _log_in(self, denial: HTTPResponse) -> None:
        with denial:
            challenge = denial.headers.get("WWW-Authenticate", "")
        basic = self._login and f"Basic {b64encode(':'.join(self._login).encode()).decode()}"
        given = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if not (challenge.lower().startswith("bearer") and "realm" in given):
            self._authorization = basic or ""
            return
        scope = f"repository:{self.repository.path}:pull{',push' * self._writes}"
        form = {"service": given.get("service", ""), "scope": scope, "client_id": "farm"}
        realm = urljoin(denial.url, given["realm"])
        if self._login and self._login.user == TOKEN_USER:
            form |= {"grant_type": "refresh_token", "refresh_token": self._login.secret}
            asked = request.Request(realm, urlencode(form).encode())
        else:
            asked = request.Request(f"{realm}{'&' if '?' in realm else '?'}{urlencode(form)}")
            if basic:
                asked.add_unredirected_header("Authorization", basic)
        with self._open(asked, READ_SECONDS) as response:
            if response.status != 200:
                raise self._refusal(response)
            answer = self._document(response)
        self._authorization = f"Bearer {answer.get('token') or answer.get('access_token')}"

    def _document(self, response: HTTPResponse) -> dict[str, Any]:
        try:
            return dict(json.loads(self.read(response, MAX_ANSWER_BYTES)))
        except (ValueError, TypeError):
            return {}

    def _refusal(self, response: HTTPResponse) -> LabError:
        repository, status = self.repository, response.status
        said = re.findall(r'"message": "([^"]{1,200})"', json.dumps(self._document(response)))
        answer = f"{status} {' '.join(said[:1]) or repr(response.reason)}"
        if status in (401, 403):
            who = f"the login in {config_path()}" if self._login else "anybody without a login"
            doing = "write to" if self._writes else "read"
            message = f"{repository.host} does not let {who} {doing} {repository.path} ({answer})."
            fix = f"Run `docker login {repository.host}`, as a user who may {doing} it."
            return LabError("registry-denied", message, fix)
        if status in BUSY:
            return self._lost(f"it answered {answer}")
        fix = "Check that it is an OCI registry, and that it takes artifacts of this size."
        return LabError("registry-error", f"{repository} answered {answer}.", fix)

    def _lost(self, reason: object) -> LabError:
        host = self.repository.host
        fix = "Check its address and the network, and run the command again."
        if "CERTIFICATE_VERIFY_FAILED" in str(reason):
            fix = f"Put the certificate of its authority at {CERTIFICATES / host}/ca.crt."
        return LabError(UNREACHABLE, f"The registry {host} cannot be reached: {reason}.", fix)


def _server_in(url: str) -> tuple[str, str]:
    scheme, host = urlsplit(url)[:2]
    return scheme, host.removesuffix(":443")
