#!/usr/bin/env bash
# Unpacks Debian's kernel and systemd into FOLDER/kernel and FOLDER/initrd, for the guest of `make reboot`.
# It installs nothing, and does nothing if the folder is newer than this script.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

for tool in apt-get busybox cpio depmod qemu-system-x86_64; do
  command -v "$tool" >/dev/null || {
    echo "$tool is missing: the guest needs Debian on amd64, with the packages busybox-static, cpio, kmod and qemu-system-x86" >&2
    exit 1
  }
done
[[ $1/initrd -nt $0 ]] && exit
mkdir -p "$1"
folder=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# With an empty list of what is installed, apt names all that systemd needs.
mapfile -t packages < <(apt-get install --simulate --no-install-recommends -o Dir::State::status=/dev/null systemd busybox-static | awk '$1 == "Inst" {print $2}')
kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ {print $2; exit}')
version=${kernel#linux-image-}
apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$kernel" "${packages[@]}"

mkdir -p root/usr/{bin,sbin,lib,lib64} root/{dev,proc,run,sys,tmp}
ln -s usr/{bin,sbin,lib,lib64} root/
for package in ./*.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar -x -C root --keep-directory-symlink
done
mv "root/boot/vmlinuz-$version" "$folder/kernel"
rm -r root/boot root/usr/share
find root/usr/lib/modules -name '*.ko*' ! -name 'virtio*' ! -name '*failover*' ! -name 'dimlib*' -delete
depmod -b root "$version"
ln -s usr/lib/systemd/systemd root/init

(cd root && find . | cpio --quiet --create --format newc --owner 0:0) >initrd
mv initrd "$folder/initrd"
