"""The child process behind the embedded Prefect: `python -m flows.prefect_server SOCKET_FD`."""

import os
import socket
import sys
import threading

from flows.process import lasting_objects

GRACE_SECONDS = 10


def serve(listener: socket.socket) -> None:
    with lasting_objects():
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral=True, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=2))

    def stop_with_parent() -> None:
        sys.stdin.read()  # ends when the parent closes the pipe, or dies in any way
        server.should_exit = True
        threading.Event().wait(GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)  # all is saved, and tearing the interpreter down would keep the user waiting
