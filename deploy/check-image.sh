#!/usr/bin/env bash
# Runs a built CPU image with no container engine: as its own user, on a read-only root, and in a
# network namespace of its own. It needs root, buildah, iproute2, jq and curl.
#
#   deploy/check-image.sh IMAGE
set -euo pipefail
if [[ -z ${ISOLATED:-} ]]; then
    ISOLATED=1 exec unshare --mount --net "$0" "$@"
fi
ip link set lo up
container=$(buildah from --pull-never "$1")
root=$(buildah mount "$container")
image=$(buildah inspect --type image "$1" | jq .Docker.config)
mapfile -t environment < <(jq -r '.Env[]' <<<"$image")
mapfile -t command < <(jq -r '.Entrypoint[], .Cmd[]' <<<"$image")
mapfile -t health < <(jq -r '.Healthcheck.Test[1:][]' <<<"$image")
volume=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; umount -Rl "$root"; buildah rm "$container"; rm -r "$volume"' EXIT

# An engine provides these two.
echo "127.0.0.1 localhost" >"$root/etc/hosts"
cp -a "$root/data/." "$volume"
mount --bind -o ro "$root" "$root"
mount --bind "$volume" "$root/data"
mount --rbind /dev "$root/dev"
mount -t tmpfs -o size=64m shm "$root/dev/shm"
mount -t proc proc "$root/proc"
inside=(env -i "${environment[@]}" RELGROUND_API_KEY=key "$(command -v chroot)"
    --userspec="$(jq -r .User <<<"$image"):0" "$root" env -C /data)

start() {
    "${inside[@]}" "${command[@]}" &
    for _ in {1..60}; do "${inside[@]}" "${health[@]}" 2>/dev/null && return || sleep 1; done
    return 1
}
post() { curl -fsS -H "Authorization: Bearer key" "127.0.0.1:3000/v1/$1" -d "$2"; }

"${inside[@]}" python -c "import importlib.util as u, os; assert os.getuid() and not u.find_spec('torch')"
start
post rules '{"rules": [{"relation": "sued", "pattern": "SUBJ sued OBJ"}]}' >/dev/null
kill $! && wait $!
start
post extract '{"documents": [{"text": "Kofi Lind sued Mei Oduya."}]}' |
    jq -e '.results[0].triples[0].relation == "sued"'
echo "The image serves, and keeps its rules over a restart."
