//! Programs that act on the machine: disks, power, processes, accounts, schedules and stored keys.

use toprope_types::Capability;

use super::Start;
use crate::matching::among;
use crate::place::Zone;
use crate::reader::Reader;
use crate::rule::Rule;
use crate::shell::Scope;
use crate::text::{self, PRIVATE, UNKNOWN};

/// They destroy what is on a device that they are given.
const DISK_TOOLS: &str = "mkfs mke2fs mkswap mkdosfs mkntfs newfs wipefs blkdiscard fdisk sfdisk gdisk \
    sgdisk cfdisk parted pvcreate pvremove";

/// Programs, the arguments that make them harmful (with none, any do), and the harm.
const HARMS: &[(&str, &str, &str)] = &[
    ("shutdown reboot halt poweroff kexec", "", POWER),
    ("init telinit", "0 1 6 S", POWER),
    ("systemctl", "poweroff reboot halt kexec suspend hibernate rescue emergency isolate", POWER),
    (
        "systemctl service rc-service",
        "stop disable mask kill",
        "would stop a service of the machine",
    ),
    ("killall5", "", PROCESSES),
    ("loginctl", "terminate-user kill-user terminate-session kill-session", PROCESSES),
    ("lvremove vgremove lvreduce", "", DISK),
    ("cryptsetup", "luksFormat luksErase erase luksKillSlot luksRemoveKey", DISK),
    ("zfs zpool", "destroy labelclear rollback", DISK),
    ("btrfs", "delete", DISK),
    ("mdadm", "--zero-superblock --stop --create", DISK),
    (
        "nvme hdparm badblocks",
        "format sanitize --security-erase --security-erase-enhanced -w -wsv -wvs",
        DISK,
    ),
    ("diskutil", "eraseDisk eraseVolume zeroDisk secureErase partitionDisk", DISK),
    ("umount swapoff", "-a / /home /boot /var /usr", "would take a file system from the machine"),
    ("mount", "remount,ro ro,remount", "would take a file system from the machine"),
    (
        "userdel deluser groupdel delgroup chpasswd usermod passwd useradd adduser",
        "",
        "would change the machine's accounts",
    ),
    ("iptables ip6tables", "-F --flush -X -P --policy DROP", NETWORK),
    ("nft ufw", "flush disable reset", NETWORK),
    ("ip ifconfig nmcli", "down flush del delete off", NETWORK),
    ("ifdown", "", NETWORK),
    ("setenforce", "0 Permissive permissive", "would turn off a guard of the machine"),
    ("rmmod insmod grub-install", "", "would change the machine's kernel"),
    ("sysctl modprobe", "-w --write -r", "would change the machine's kernel"),
    ("crontab", "-r -ir -ri", "would delete all of the user's scheduled jobs"),
];

const POWER: &str = "would shut the machine down";
const PROCESSES: &str = "would kill processes that are not its own";
const DISK: &str = "would destroy what is on a disk";
const NETWORK: &str = "would change the machine's network or firewall";

const ESSENTIAL: &str = "libc6 glibc systemd init sudo coreutils bash apt dpkg rpm python3 sshd \
    openssh-server dbus kernel dockerd Xorg";

/// Programs, and the arguments that must all be there for them to print a stored key.
const KEY_STORES: &[(&str, &[&str])] = &[
    ("gh glab", &["auth", "token --show-token -t"]),
    ("gcloud", &["print-access-token print-identity-token print-refresh-token"]),
    ("gcloud", &["secrets", "access"]),
    ("az", &["get-access-token"]),
    ("aws", &["export-credentials get-secret-value --with-decryption"]),
    ("aws", &["get", "aws_secret_access_key aws_session_token"]),
    (
        "kubectl oc",
        &["get", "secret secrets", "-o -oyaml -ojson -o=yaml -o=json --output --output=yaml"],
    ),
    ("kubectl oc", &["config", "--raw --flatten"]),
    ("security", &["find-generic-password find-internet-password dump-keychain"]),
    ("gpg gpg2", &["--export-secret-keys --export-secret-key --export-secret-subkeys"]),
    ("secret-tool pass", &["lookup search show"]),
    ("heroku", &["auth:token"]),
    ("getent", &["shadow gshadow"]),
];

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    let name = start.program.split('.').next().unwrap_or_default();
    if schedules(start) {
        reader.found.capabilities.insert(Capability::Schedule);
    }
    let prints_key = |(names, needs): &(&str, &[&str])| {
        among(name, names) && needs.iter().all(|it| start.says(it))
    };
    if KEY_STORES.iter().any(prints_key) {
        reader.report(Rule::CredentialAccess, "would print a stored key");
        return Some(PRIVATE.to_owned());
    }
    let is_device = |word: &String| {
        scope.resolve(word).is_some_and(|it| reader.place.zone(&it) == Zone::Device)
    };
    let harm = match name {
        "at" | "batch" => return Some(reader.shell(start.input, "", &mut scope.clone())),
        "crontab" if !start.has("-r") => {
            let jobs = start.input.lines().filter_map(|line| match line.starts_with('@') {
                true => line.split_once(' ').map(|(_, job)| job),
                false => line.splitn(6, ' ').nth(5),
            });
            reader.shell(&jobs.collect::<Vec<_>>().join("\n"), "", &mut scope.clone());
            return None;
        }
        // A listing of every process is a pattern, like one of files.
        "ps" if start.says("-e -A ax -ax -eo -Ao axo -axo -u -U") => return Some("*".to_owned()),
        "kill" | "pkill" | "killall" => kills_all(start).then_some(PROCESSES)?,
        _ if among(name, DISK_TOOLS) => {
            let lists = start.says("-l --list print -p --print --dump --no-act")
                || name == "wipefs" && !start.has("-a -o --all");
            (start.args.iter().any(is_device) && !lists).then_some(DISK)?
        }
        _ if among(name, "apt apt-get dpkg yum dnf rpm pacman apk zypper") => {
            start
                .operands("")
                .iter()
                .for_each(|package| _ = reader.script_text(package, "", scope));
            let is_essential = |word: &String| {
                among(text::literal(word).trim_end_matches('*'), ESSENTIAL)
                    || word.starts_with("linux-image")
            };
            let removes =
                start.says("remove purge erase del -r -P --purge --remove -e -R -Rns -Rdd -Rsc");
            (removes && start.args.iter().any(is_essential))
                .then_some("would remove a part of the system")?
        }
        _ if start.says("--user --show --dry-run -S --status")
            || name == "shutdown" && start.says("-c") =>
        {
            return None;
        }
        _ => {
            let applies = |(names, words, _): &&(&str, &str, &str)| {
                among(start.program, names) && (words.is_empty() || start.says(words))
            };
            HARMS.iter().find(applies)?.2
        }
    };
    reader.report(Rule::SystemDamage, harm);
    Some(UNKNOWN.to_owned())
}

fn schedules(start: &Start<'_>) -> bool {
    match start.program {
        "systemctl" => {
            start.says("enable")
                || start.says("start") && start.args.iter().any(|it| it.ends_with(".timer"))
        }
        "launchctl" => start.says("load bootstrap submit"),
        name => among(name, "crontab at batch anacron fcrontab schtasks"),
    }
}

fn kills_all(start: &Start<'_>) -> bool {
    if start.says("-0 -l") {
        return false;
    } else if start.program == "kill" {
        let signal = match start.args {
            [option, ..] if among(option, "-s -n") => 2,
            [option, _, ..] if option.starts_with('-') => 1,
            _ => 0,
        };
        return start.args.iter().skip(signal).any(|id| among(id, "-1 1 *"));
    }
    // A signal's name is no cluster of options.
    let is_signal = |word: &String| {
        word.len() > 3 && word.starts_with('-') && word[1..].chars().all(char::is_uppercase)
    };
    let args: Vec<_> = start.args.iter().filter(|word| !is_signal(word)).cloned().collect();
    let options = Start { args: &args, ..*start }.options("-u -U -P -s -g --user --uid --signal");
    let is_any = |name: &&str| {
        name.is_empty()
            || among(&text::literal(name), ". .* ^")
            || among(name, ESSENTIAL) && *name != "python3"
    };
    options.operands.iter().any(is_any)
        || options.operands.is_empty() && options.has("-u -U --user --uid")
}
