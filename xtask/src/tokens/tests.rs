//! The estimate's bound, on this repository's files and on samples of other kinds.

use tiktoken_rs::{cl100k_base_singleton, o200k_base_singleton};

use super::*;

const CODE: &[&str] = &[
    "def total(orders, tax=0.2):\n    \"\"\"Adds up what is owed.\"\"\"\n    owed = sum(order.price * order.count for order in orders if not order.paid)\n    return round(owed * (1 + tax), 2)\n",
    "static int ring_push(struct ring *r, const void *item)\n{\n    if (r->len == RING_MAX)\n        return -ENOSPC;\n    memcpy(&r->buf[r->len++], item, sizeof(*r->buf));\n    return 0;\n}\n",
    "template <typename T>\nstd::optional<T> Queue<T>::pop() {\n    std::lock_guard<std::mutex> lock(mutex_);\n    if (items_.empty()) return std::nullopt;\n    return std::move(items_.front());\n}\n",
    "func (s *Store) Load(ctx context.Context, id string) (*User, error) {\n    row, err := s.db.Query(ctx, id)\n    if err != nil {\n        return nil, fmt.Errorf(\"load %s: %w\", id, err)\n    }\n    return row.User, nil\n}\n",
    "public final class OrderService {\n    private final Map<String, Order> ordersById = new HashMap<>();\n\n    public Optional<Order> findOrder(String id) {\n        return Optional.ofNullable(ordersById.get(id));\n    }\n}\n",
    "export async function fetchUser(id: string): Promise<User> {\n    const response = await fetch(`/api/users/${id}`, { method: 'GET' });\n    if (!response.ok) throw new Error('no such user');\n    return response.json();\n}\n",
    "class Invoice < Record\n    has_many :lines, dependent: :destroy\n\n    def overdue?\n        lines.any? { |line| line.due_on < Date.today }\n    end\nend\n",
    "using System.Linq;\n\n/// <summary>Counts the orders that are still open.</summary>\npublic async Task<int> CountAsync(CancellationToken token)\n{\n    var rows = await _context.Orders.Where(o => o.IsOpen).ToListAsync(token);\n    return rows.Count;\n}\n",
    "for file in \"$dir\"/*.log; do\n    [ -s \"$file\" ] || continue\n    gzip -c \"$file\" > \"${file%.log}.gz\" && rm -f \"$file\"\ndone\n",
    "{\n    \"name\": \"shop\",\n    \"version\": \"1.4.0\",\n    \"scripts\": {\"test\": \"node --test\"},\n    \"files\": [\"lib\", \"README.md\"]\n}\n",
    "services:\n    web:\n        image: shop:1.4\n        ports:\n            - \"8080:80\"\n        environment:\n            LOG_LEVEL: debug\n",
];

fn errors(text: &str) -> [f64; 2] {
    [error(o200k_base_singleton(), text), error(cl100k_base_singleton(), text)]
}

fn assert_within_bound(text: &str) {
    let errors = errors(text);
    assert!(errors.iter().all(|error| error.abs() <= BOUND), "{errors:?} for {text:.300}");
}

#[test]
fn this_repositorys_files_are_within_the_bound() {
    let (root, mut files) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), BTreeMap::new());
    for folder in ["crates", "docs"] {
        gather(&root.join(folder), &mut files).unwrap();
    }
    assert!(["Markdown", "Rust", "TOML"].iter().all(|language| files.contains_key(language)));
    for paths in files.into_values() {
        sample(paths, 100).iter().for_each(|text| assert_within_bound(text));
    }
}

#[test]
fn code_is_within_the_bound_however_it_is_laid_out() {
    for code in CODE {
        let numbered = code.lines().zip(98..).map(|(line, number)| format!("{number}\t{line}\n"));
        assert_within_bound(code);
        assert_within_bound(&code.replace("    ", "\t"));
        assert_within_bound(&code.replace('\n', "\r\n"));
        assert_within_bound(&numbered.collect::<String>());
    }
}

#[test]
fn prose_numbers_hex_and_base64_are_within_the_bound() {
    let noise = || (1..600u64).map(|n| n.pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40);
    let alphabet: Vec<_> =
        ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']).collect();
    assert_within_bound(&noise().map(|n| alphabet[n as usize % 64]).collect::<String>());
    assert_within_bound(&noise().map(|n| format!("{n:06x}")).collect::<String>());
    assert_within_bound(&noise().map(|n| format!("0x{:02X}, ", n % 256)).collect::<String>());
    assert_within_bound(&noise().map(|n| format!("{:>9.3}", n as f64 / 1e4)).collect::<String>());
    assert_within_bound(
        "The train was late again, so we walked along the river and talked about what we would \
         do when the summer was over. Nobody had a plan, and nobody seemed to mind.",
    );
}

/// The two tokenizers differ by up to half on these.
#[test]
fn other_scripts_are_near_one_tokenizer_or_between_the_two() {
    for text in [
        "// 如果缓存已经过期，就重新读取配置文件，并通知所有正在等待的线程。\n",
        "// キャッシュが古い場合は、設定ファイルを読み直してから結果を返します。\n",
        "// 캐시가 만료되면 설정 파일을 다시 읽고 결과를 반환합니다.\n",
        "// Если кэш устарел, заново читаем файл настроек и возвращаем результат.\n",
        "✅ built 🎉 🚀 shipped 🐛 fixed 🔥🔥 👍\n",
    ] {
        let [newer, older] = errors(text);
        assert!(newer.max(older) >= -BOUND && newer.min(older) <= BOUND, "{newer} {older} {text}");
    }
}
