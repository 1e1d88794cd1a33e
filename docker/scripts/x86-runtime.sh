# shellcheck shell=sh
# Lets x86 programs from the tree at /opt/host run inside the arm64 image. Their loader and
# libraries take multiarch paths that nothing arm64 looks in, so they need no wrapper or patching.

has_host_tree() { [ -d /opt/host/usr/bin ]; }

link_x86_runtime() {
    for folder in usr/lib/x86_64-linux-gnu lib/x86_64-linux-gnu; do
        [ -e "/$folder" ] || ln -s "/opt/host/$folder" "/$folder"
    done
    # Where /usr is merged, some packages refuse a /lib64 that is not a link into it.
    mkdir -p /usr/lib64
    [ -e /lib64 ] || ln -s usr/lib64 /lib64
    ln -s /opt/host/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 /lib64/
}

unlink_x86_runtime() {
    rm -f /lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu /usr/lib/x86_64-linux-gnu
    if rmdir /usr/lib64 2>/dev/null; then rm -f /lib64; fi
}
