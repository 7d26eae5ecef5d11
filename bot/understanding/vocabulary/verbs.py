"""What people ask to have done, and to what."""

from bot.understanding.models import ChangeType
from bot.understanding.vocabulary import Phrases, either, phrases, words

# As an order, these mean editing code.
EDIT = words("""
    adapt add adjust align alter amend annotate backport bump change clean cleanup configure consolidate
    containerize convert correct create debounce decouple decrease dedupe deduplicate delete deprecate
    disable dockerize document downgrade edit eliminate enable encrypt enforce enhance expose extend extract
    fix format generalize hardcode harden hotfix implement improve increase inline insert instrument
    integrate internationalize introduce localise localize memoize migrate minify modernise modernize modify
    normalise normalize optimise optimize overhaul paginate parallelize parameterize patch polish port
    rate-limit rebase redact redesign redo reduce refactor reformat regenerate reimplement remove rename
    reorder reorganise reorganize repair rephrase replace resolve restructure restyle revamp revert reword
    rework rewrite rollback sanitise sanitize scaffold shorten simplify split standardize streamline swap
    switch throttle tidy tighten translate tweak undo unify unpin update upgrade
""")
# These also have an everyday sense, so they need a repo or a code word beside them.
BEHAVE = words("""
    abort accept address adopt allow animate append apply approve archive attach autofocus automate avoid
    ban batch bind block blur bold break bring broadcast buffer build bundle bust cache cancel cap
    capitalize capture catch center centre clamp clarify clear clip close collapse color colour combine
    comment compress compute confirm connect copy cover cut darken deactivate debounce declare decode
    default defer define deny detect develop dim disallow discard dismiss display download drop embed emit
    encode enlarge ensure escape exclude exit expand expire export factor fade fail fall fetch fill filter
    finish flag flatten flip flush focus fold forbid force forward freeze gate generate get give grey group
    guard handle hash hide highlight hoist hook ignore import include indent index inherit initialize inject
    install intercept invalidate isolate italicize keep kill label lazy-load let lift limit link lint load
    lock log loosen lower make map mark mask merge mirror mock monitor move mute narrow nest notify offer
    omit open order override overwrite pad parse pass pause persist pin poll populate prefer prefetch
    prefill prefix preload preserve prevent print prompt propagate protect provide prune pull purge put
    queue raise rank read rebuild reconnect record recover redirect refresh refuse register reject relax
    reload remember render renew require resend reset resize respect restore restrict retire retry return
    reuse reverse revoke rip roll rotate round route save scroll secure send separate serialize serve set
    setup shift show shrink silence skip slim solve sort speed squash stack start stick stop store stream
    strip stub style subscribe substitute support suppress surface suspend swallow sync tag teach throw
    toggle track transform treat trigger trim truncate tune turn underline uninstall unlock unskip unwrap
    use validate vendor warn whitelist widen wire wrap write
""")
CODE_WORD = phrases(
    r"[§¤†_]|--\w|\w\.[a-z]{1,4}\b|\b\d{3}\b|\b"
    r"(?:none|null|nil|ci|ui|db|css|json|yaml|sql|http|async|instead)\b",
    r"\b(?:api|app|arg|argument|avatar|backoff|badge|banner|bar|bug|button|cache|case|class|client|code"
    r"|column"
    r"|command|component|config|configuration|constant|cookie|crash|database|default|dependenc(?:y|ie)|dialog"
    r"|doc"
    r"|docstring|email|endpoint|error|event|exception|feature|field|file|flag|font|footer|form|function"
    r"|handler"
    r"|header|helper|icon|id|image|import|input|job|key|label|layout|librar(?:y|ie)|limit|list|log|logging"
    r"|logic"
    r"|login|logout|menu|message|method|middleware|migration|modal|mode|module|notification|option|output"
    r"|package|page|param|parameter|parser|password|quer(?:y|ie)|readme|repo|request|response|result"
    r"|retr(?:y|ie)"
    r"|route|schema|screen|script|server|session|setting|sidebar|spinner|string|tab|table|test|text|theme"
    r"|timeout|timestamp|title|toast|token|tooltip|type|typo|upload|url|user|value|variable|version"
    r"|warning)s?\b",
    r"^(?:make|move|wrap|sort|hide|cache|put|turn|set) (?:it|them|that|this) \w",
    r"^支持(?:取消|撤[回销]|批量|自动|自定义|导[入出]|搜索|编辑|删除|拖拽|按).{2}",
    r"接口|按钮|页|函数|方法|测试|用例|代码|配置|日志|字段|参数|文件|脚本|依赖|错误|异常|提示|列表|弹窗|菜单"
    r"|命令|缓存",
    r"超时|登录|消息|组件|模块|功能|模式|样式|图标|文档|注释|变量|请求|用户|空值|数据|版本|逻辑|上传|颜色",
)
# Read-only work, at the start of a clause.
LOOK = phrases(
    r"(?:(?:code|security|e2e|smoke|load|stress)[- ])?(?:re-?)?"
    r"(?:review|audit|investigate|analy[sz]e|inspect|explain|examine|assess"
    r"|evaluate|diagnose|debug|triage|summari[sz]e|describe|compare|research|explore|scan|profile|benchmark"
    r"|trace"
    r"|reproduce|repro|verify|(?:double-|sanity[- ])?check|locate|identify|determine|estimate|measure|count"
    r"|list"
    r"|search|grep|find|study|outline|critique|suggest|recommend|propose|qa|root[- ]cause|test|cr)\b(?!-)",
    r"(?:(?:take|have) (?:a|another) (?:\w+ )?look|look (?:at|into|over|through|for)|dig into"
    r"|go (?:over|through)"
    r"|read (?:through|over)|(?:figure|work) out|track down|see (?:if|whether|why)|report on|re-?run|run"
    r"|understand|know (?:how|why|where|what)|(?:tell|show|walk) (?:me|us)|give (?:me|us))\b",
    r"(?:(?:do|write|give|make|create|perform|prepare|generate)(?: up)? )?(?:an? )?(?:[\w§]+ ){0,2}"
    r"(?:review|audit|analysis|report|summary|overview|assessment|rca) (?:of|on|about)\b",
    r"(?:what do you think (?:of|about)|(?:any )?thoughts on|is) (?:\S+ ){0,3}(?:pr|pull request)\b",
    r"give \S+(?: \S+){0,3} a (?:look|review|once-over)",
)
ZH_LOOK = phrases(
    r"评审|审查|审计|审核|审阅|审一|审下|走查|分析|排查|调查|调研|研究|检查|定位|诊断|评估|解释|讲解|讲讲"
    r"|讲一|讲下|说说|介绍",
    r"梳理|总结|盘点|统计|对比|比较一?下|复现|验证|扫描|扫一|列出|列一|列下|找出|找找|找一|找下|查查|查一"
    r"|查下|查看|查明|看看",
    r"(?:[做来出写]一?[个次下份遍]|进行).{0,10}(?:审查|审计|评审|检查|分析|评估|扫描|报告|review)"
    r"(?![功页接模按脚工])",
    r"看一|看下|瞅|过一[下遍]|跑一|跑下|运行一?下|测一|测下|测试一?下|把把?关|告诉我"
    r"|\b(?:review|audit|check|debug|cr)\b",
)
ZH_EDIT = phrases(
    r"修复|修改|修正|修补|修理|改造|改进|改善|改写|改名|更改|更新|更换|更正|纠正|升级|降级|添加|增加|新增"
    r"|追加|补充|补全",
    r"补齐|删除|移除|去掉|去除|清理|清除|干掉|砍掉|废弃|实现|重构|重写|重命名|重做|优化|调整|替换|迁移|拆分"
    r"|抽取|抽离|提取",
    r"封装|引入|接入|集成|适配|兼容|回滚|回退|还原|解决|完善|简化|精简|统一|编写|新建|创建|禁用|启用|翻译"
    r"|格式化|调(?:[大小高低成到为]|一?下)",
    r"提高|提升|降低|减少|缩短|延长|加快|提速|设[为成]|设置[为成]|切换[到成为]|移[到动至进]|挪|抽[成出到]"
    r"|转[成为]|变成|升到",
    r"加(?![班油载密我你入群微])|改(?![天日动]|版的)|修(?![养行])|删|换(?![句行])|补(?![丁贴])|拆"
    r"|写(?![入得的])",
    r"[下关停拿撤摘禁]掉(?=..)",
    r"\b(?:fix|add|update|refactor|revert|remove|rename|bump|upgrade|implement)\b",
)
ZH_BEHAVE = phrases(
    r"支持|显示|展示|隐藏|禁止|允许|限制|避免|防止|确保|保证|处理|生成|开发|配置|设置|开启|关闭|打开|合并"
    r"|整理|返回|记录|打印",
    r"输出|校验|过滤|屏蔽|跳过|忽略|重试|重连|缓存|压缩|加密|加入|跳转|拦截|捕获|恢复|保留|保存|使用|采用"
    r"|暴露|提供|下线|取消|拒绝|停止|安装",
    r"对齐|居中|排[序列]|脱敏|固定|锁定|放到|放在|做成|弄成|(?<=这个)做(?=了$)|搞定|[做搞弄来]一?个"
    r"|[做弄搞]一?下"
    r"|让(?![我你他她])|弹出|提示|置灰|置顶|高亮|去重|取整|折叠|清空|美化",
    r"签发|透传|补发|加粗",
)
# What turns a verb in mid-clause into an order: 改一下, 加个, 换成.
ZH_ORDER = phrases(r"一?下(?!载)|[一几两]?个|[成为掉上到用进]|一[条些点行列层版]|吧")
ZH_ENDS_ORDER = phrases(r"(?:[一下个成为掉上到进]|(?<![使采])用)$")

# Orders that sound like edits and aren't.
NOT_CODE = phrases(
    r"(?!(?:tell|show|walk|give) (?:me|us))\w+ (?:me|us|you|him|her|yourself|everyone)\b",
    r"(?:test ?)+$|check (?:this|it) out|check out|use octo-code|\w+ or \w+ anything|[修改]+ ?§ ?[吗么]$",
    r"make (?:sense|no\b|(?:a|my|your) (?:note|day|joke|wish))|keep (?:up|going|it up|in mind|an eye|calm)",
    r"(?:get|bring) (?!rid\b|back the|(?:it|§) (?:to|green|\w+ing))|give (?:it|up)\b|hold on|change of"
    r"|(?:set up|cancel|move"
    r"|create|start|skip) (?:\w+ ){1,2}(?:meeting|call|stand-?up|lunch|ticket)\b|(?:ignore|skip|drop|save|use"
    r"|keep|stop|close|open|send) (?:it|that|this|my\b.*)$|ignore (?:what|the (?:last|above|previous))",
    r"(?:write|create|make|generate|draft) (?:\w+ ){1,2}(?:poem|haiku|joke|song|story|essay|email to)\b",
    r"(?:merge|close|approve|reject|accept|open|ship)(?: (?:the|this|that|my|a))?(?: §)?"
    r"(?: (?:prs?|pull request|mr|it)\b| #|$)|(?:add|write|put) (?:\w+ ){1,2}(?:on|to) (?:the|this|my) pr\b",
    r"(?:remember|read|pull|start|stop|open|use|let) (?:that |§$|§ (?:is|was|has)\b)|remember to"
    r"|add @|update (?:on|from)\b",
    r"写[一个首篇]*(?:诗|周报|日报|笑话|故事)|合并(?:一?下)?.{0,6}(?:pr|mr)\b|讲[一个]*(?:笑话|故事)"
    r"|介绍一?下(?:你|自己)|.{0,20}(?:心得|感想|周报|会议纪要)$",
)
AND_EDIT = phrases(
    r"\b(?:and|then|&) (?:then |also |please )?"
    + either(r"fix|patch|repair|resolve|correct|remove|delete|replace|update|upgrade|add|refactor|implement")
    + r"(?: (?:it|them|that|those|the|any|all|a|an|what\w*)\b| [§¤]|$)",
    r"\botherwise$|^otherwise\b",
    r"^\w+ (?:and|&) (?:fix|patch|remove|update)\b",
    r"(?:并且?|然后|顺便|顺手|[后再])(?:帮忙|直接|把.{1,12})?(?:修|改|删|解决|优化|补|加|去掉)",
    r"(?:看|查)一?[下看查](?:(?!怎么|如何|要不|是否|能不|哪|谁).){0,12}(?:修复?|改|解决)一?下$",
)

ONBOARD = phrases(
    r"(?:re-?)?on-?board\b(?!-)",
    r"(?:set ?up|init(?:iali[sz]e)?|bootstrap|add|enable|adopt|install|introduce) (?:the )?\.?octo-?spec"
    r"(?: (?:in|for|on|to|into)\b|$)",
    r"(?:set|bring|get|move|put) .{1,30}(?:(?:for|with|onto|to|on|under) octo-?spec$|onboarded)",
    r"run onboarding (?:for|on)\b",
    r"(?:[给把为对在将].{1,20})?(?:(?:接入|初始化|引入|启用|纳入)(?:一?下|到)? ?(?:§ ?[的到] ?)?\.?octo-?spec"
    r"|(?:做一?[下个] ?)?onboard(?:ing)?\b)",
    r"[把将给] ?§ ?按照? ?octo-?spec ?(?:规范)?(?:接入|初始化)",
    r"接入(?:一?下)? ?§ ?(?:仓库|项目)?$|[把将] ?§ ?接入(?:一?下|进来)?$|初始化(?:一?下)? ?§ ?的?规范",
)

# The first that matches names the branch.
CHANGE_TYPES: tuple[tuple[ChangeType, Phrases], ...] = (
    ("docs", phrases(r"\b(?:readme|changelog|docs|docstrings?|documentation)\b|^document\b|文档|注释")),
    ("fix", phrases(r"^(?:\W*)(?:fix|hotfix|repair|patch|resolve|correct|revert)\b|修(?!改)|解决|回滚")),
    (
        "test",
        phrases(r"^(?:add|write|create|update|extend) (?:[\w-]+ ){0,3}tests?\b|\bcoverage\b|测试|单测|用例"),
    ),
    ("perf", phrases(r"\b(?:optimi[sz]e|speed up|faster|performance|latency|memoize)\b|n\+1|性能|提速|加快")),
    (
        "refactor",
        phrases(
            r"^(?:refactor|rename|extract|simplify|restructure|reorgani[sz]e|split|move|clean|tidy|dedupe)\b",
            r"重构|重命名|改名|拆|抽[取离出成]|简化|清理",
        ),
    ),
    (
        "chore",
        phrases(r"^(?:bump|upgrade|downgrade|pin)\b|\b(?:dependenc(?:y|ies)|deps|ci|lint)\b|升级|依赖"),
    ),
    ("feat", phrases(r"^(?:add|implement|create|support|show)\b|加(?!载)|新增|实现|支持")),
    ("fix", phrases(r"\b(?:fix|bugs?|crash\w*|broken|panic|regression)\b|报错|崩溃|白屏")),
)

# "feat: dark mode", or a closing "fix".
CONVENTIONAL = words("fix feat refactor chore perf hotfix")
# First words that are no order to change code, whatever follows.
NOT_ORDERS = words("""
    about after again all approve are as ask assign at be because been before bet book broke built
    by call celebrate
    can come contact could deploy did discuss do does during enjoy even for forget forgot found from go got
    guess had half has hate have he here hit hope how i if in into invite is it join kept know leave left
    like look lost love made may maybe message met might mind must no not note of on or over per perhaps
    ping publish push put quite ran reboot release remind restart saw schedule see seem sent she
    ship should shout
    since sound still such take tell thank that there they think this though thought to today tomorrow took
    try under unless until via wait was watch we were what what's when where which while who whose why will
    wish with without would wrote yesterday you
""")
OF_PULL_REQUEST = phrases(r"\b(?:pr|mr|pull request)\b")
# "Check for nil before using it" describes code to write.
GUARD = phrases(
    r"(?:check|verify) (?:for|that|the)\b.* before \w+ing\b",
    r"(?:count|list) (?!the|all|every)(?:\S+ ){1,3}(?:as|towards?|first|last|at the (?:top|bottom))\b",
)
ASKS_ABOUT = phrases(r"(?:tell|show|explain|find|figure|investigate|see|look|work) ")
ONLY_OF_CODE = phrases(
    r"\b(?:review|audit|investigate|debug|root cause|pr|pull request|commit|branch|diff|leak|flaky)\b",
    r"\b(?:memory|cpu|deadlock|latency)\b",
    r"评审|审查|审计|排查|根因|报错|泄漏|性能|内存|死锁|慢查询",
)
ZH_ADD = words("加 添加 增加 新增 补 补充 补全 补齐 去掉 去除 移除 实现 支持")
# "It should recover" is a forecast.
OF_OUTAGES = words("recover start finish pass clear stop get build")
