"""The ways to say each command. A plain form must be a whole clause."""

from bot.understanding.models import Kind
from bot.understanding.vocabulary import Phrases, either, phrases

SLASH = {
    name: kind
    for kind, names in {
        Kind.DOCTOR: "doctor install 体检 诊断 自检 安装",
        Kind.STATUS: "status progress tasks 状态 进度",
        Kind.CANCEL: "cancel stop abort 取消 停止",
        Kind.APPROVE: "approve lgtm 同意 批准",
        Kind.REJECT: "reject deny 驳回 拒绝",
        Kind.ONBOARD: "onboard 接入",
        Kind.HELP: "help 帮助",
        Kind.RETRY: "retry resume 重试",
        Kind.COST: "cost costs usage budget 费用 花费",
        Kind.REPOS: "repos 仓库",
        Kind.MERGE: "merge 合并",
    }.items()
    for name in names.split()
}

_JOB = either(
    r"†|it|this|that|everything|all|this one|that one",
    r"(?:(?:the|this|that|my|our|your|all(?: my| the)?) )?"
    r"(?:(?:current|last|running|previous|latest|whole|§) )?"
    r"(?:task|job|run|request|work|plan|proposal|brief|spec|change|fix|pr)s?(?: †)?(?: (?:in|on|for) §)?",
)
_IT = rf"(?: {_JOB})?"
_ZH_JOB = (
    r"(?:(?:我的?|这个?|那个?|该|此|当前的?|刚才的?|刚刚的?|上一?个|所有的?|全部|§ ?的?|†) ?){0,3}"
    r"(?:任务|方案|计划|请求|执行|运行|工作|它)? ?†?"
)
_BOT = r"(?:you|octo-code|(?:this|the) (?:bot|thing)|this|it)"
_WHEN = r"(?: (?:now|right now|immediately|yet|so far|today|already|this (?:week|month)|then))?"

PLAIN: dict[Kind, Phrases] = {
    Kind.DOCTOR: phrases(
        r"(?:(?:run|do|start) )?(?:(?:the|a|your|octo-code) )?(?:(?:quick|full) )?"
        r"(?:doctor|self[- ]?(?:check|test)|health ?check|diagnostics?)"
        r"(?: check)?(?: again)?(?: (?:on|for|against))?(?: the| yourself)?(?: ?--repo[ =]\S+"
        r"| §(?: repo)?| ?--json)*",
        r"(?:run )?(?:the )?doctor (?:on|for) \S+",
        r"(?:install|set ?up|configure) (?:octo-code|yourself|(?:the|this) bot)"
        r"(?: here| (?:in|for|on) (?:this \w+|§|us))?",
        r"(?:check|verify|diagnose) (?:your(?:self| (?:own )?\w+)|(?:the )?octo-code(?:'s)? \w+"
        r"|the (?:setup|environment))",
        r"(?:are you|is (?:octo-code|everything|the bot)) (?:set up|configured|installed|healthy)(?: \w+ly)?",
        r"(?:[给在为][^§]{1,8})?(?:安装|装|配置|部署)(?:一?下|[个上好])? ?octo-code"
        r"|把 ?octo-code ?安?装(?:上|好|一?下)",
        r"(?:[给对] ?§ ?)?(?:跑|运行|执行|做)?(?:一?[下次个遍])? ?"
        r"(?:doctor|自检|体检|健康检查|环境检查|环境诊断)(?:一?下)?(?: ?§)?[吗么]?",
        r"(?:检查|诊断)一?下?(?:你的|你自己的?| ?octo-code ?的?)?(?:运行)?环境(?:配置)?"
        r"(?:是否正常|有没有问题|对不对)?|诊断一?下"
        r"|检查一?下?你的配置",
    ),
    Kind.STATUS: phrases(
        r"(?:(?:what's|whats|what is|show(?: me)?|check|give me|get|any) )?(?:(?:the|a|an|my|your) )?"
        r"(?:current |task |† )?"
        rf"(?:status|progress|eta)(?: (?:update|check|report))?(?: (?:of|on|for|with))?{_IT}{_WHEN}",
        r"(?:(?:is there |(?:have you |you )?got |do you have )?any|(?:give me"
        r"|is there|(?:can|could|may) (?:i|we) (?:get|have)) an) (?:updates?|news|luck)"
        rf"(?: (?:on|for|about|with) .{{1,40}})?{_WHEN}",
        rf"(?:update|news) on {_JOB}|how's †|(?:what|how) about †",
        rf"how(?:'s| is) {_JOB} (?:going|coming(?: along)?|doing|progressing)(?: with {_JOB})?",
        rf"(?:are you|is {_JOB}|you) (?:(?:almost|nearly) )?"
        r"(?:done|finished|ready|stuck|still (?:running|working|going|queued))"
        rf"(?: (?:on|with) .{{1,40}})?{_WHEN}",
        r"(?:done|finished) yet"
        r"|(?:you )?still (?:running|going|working|(?:working )?(?:on|at) (?:it|that|this))"
        rf"|(?:did|has|have) (?:you|{_JOB}) finish(?:ed)?{_WHEN}",
        rf"how (?:far(?: along)?|much longer|long (?:until|till|will|is left)).{{0,30}}"
        rf"|where (?:are (?:we|you)|is {_JOB})"
        rf"(?: at)?(?: (?:with|on) .{{1,40}})?|when will (?:you|{_JOB}) (?:be (?:done|ready)|finish)",
        r"what(?:'s| is| are you) (?:running|working on|doing|in the queue"
        rf"|(?:happening|going on) with {_JOB}){_WHEN}",
        rf"(?:what|which) (?:step|stage|phase) .{{1,20}}|what happened (?:to|with) {_JOB}"
        r"|(?:(?:list|show)(?: me)? )?(?:my |the )?(?:running )?tasks|†",
        rf"(?:[查看]+(?:询|一?下)?|汇报一?下|报一?下)? ?{_ZH_JOB} ?的?(?:现在|目前|当前)?(?:是?什么|啥)?"
        r"(?:进度|状态|进展)"
        r"(?:怎么?样|如何|咋样|到哪儿?|是什么|多少)?了?[呢吗]?",
        rf"{_ZH_JOB} ?(?:现在|目前)?(?:(?:[跑做进行改]+)?到(?:哪一?个?|第几|什么)(?:步|儿|里|阶段"
        r"|环节|程度)?了?"
        r"|(?:怎么样|咋样)了|(?:[做改跑弄搞修]|进行|处理)[得的]?(?:怎么?样|咋样|如何)了?|(?:什么|啥)情况了?"
        r"|(?:[做改跑弄搞修]?[完好]|完成|结束|搞定)了?(?:吗|么|没有?)|还在(?:跑|做|运行|排队)[吗么]"
        r"|有(?:什么|啥)?(?:新的?)?(?:进展|结果|更新|消息|动静)了?[吗么没]?"
        r"|(?:大概)?还(?:要|需要|得|有)多(?:久|长时间).{0,4}|什么时候能?(?:好|[做跑]完|完成))",
        r"(?:§ ?)?(?:那个|刚才|我的).{1,15}(?:[做改跑弄搞修][完好]|完成|搞定)了?(?:吗|么|没有?)",
        r"(?:§ ?的?)?(?:那个|刚才|我的|之前|上次).{0,15}"
        r"(?:(?:什么|啥)(?:进度|进展|情况)|(?:进度|进展)(?:怎么?样|如何|咋样))了?呢?",
        r"还(?:有|剩|差|要)(?:几|多少)(?:步|分钟).{0,4}",
        r"pr ?[提开建]好?了[吗么没]|is the pr (?:up|open)(?: yet)?",
        r"你?在(?:忙|做|跑)(?:什么|啥)呢?|有哪些任务.{0,4}|任务列表",
    ),
    Kind.CANCEL: phrases(
        rf"(?:(?:cancel|stop|abort|halt|terminate) ?)+{_IT}{_WHEN}|(?:kill|scrap|call off) {_JOB}{_WHEN}",
        rf"stop (?:working(?: on {_JOB})?|running|what you(?:'re| are) doing){_WHEN}|call it off"
        r"|† (?:cancel|stop)",
        r"forget (?:about )?(?:it|that)|never ?mind|nvm",
        rf"(?:取消|停止|终止|中止|停掉|停下来?|撤销|暂停|停+)(?:一?下|掉)? ?{_ZH_JOB}",
        rf"把? ?{_ZH_JOB} ?先?(?:取消|停止|终止|中止|停)(?:掉|一?下)?了?"
        rf"|{_ZH_JOB} ?(?:别|不用|不要|不)再?(?:做|跑|继续|弄|搞)了|算了|不用改了",
    ),
    Kind.APPROVE: phrases(
        rf"(?:i )?approved?{_IT}|{_JOB} (?:is )?approved|lgtm(?: †)?|ship it|go for it|green light|† approve",
        rf"(?:i )?approved?{_IT} and (?:get (?:started|going)|start|go(?: ahead)?|proceed|carry on)",
        rf"(?:you (?:can|may) )?(?:go ahead|proceed)(?: with {_JOB})?|(?:{_JOB} )?looks? (?:good|fine) to me"
        r"|good to go",
        r"(?:the |this |that |your )?(?:plan|brief|proposal) (?:looks|is|sounds) (?:good|fine|great|ok)"
        r"|you have my approval",
        rf"我?(?:同意|批准|(?:审批|审核)?通过|准了)了? ?{_ZH_JOB}|{_ZH_JOB} ?我?(?:同意|批准|通过)了?"
        r"|(?:这个)?(?:方案|计划)(?:没问题|可以|ok)",
        r"按照?(?:这个?|此|你的|你说的|该)?(?:方案|计划)?(?:做|来|执行|办|改)|可以(?:开始|执行|开工)了?"
        r"|开始(?:执行|做)?|开干|这么(?:做|办|干|改)|确认执行",
    ),
    Kind.REJECT: phrases(
        rf"(?:i(?:'m)? )?(?:reject(?:ed|ing)?|den(?:y|ied)|declined?|veto){_IT}"
        rf"|{_JOB} (?:is )?(?:rejected|denied|declined)"
        r"|† reject",
        rf"not approved|i (?:don't|do not) approve(?: of)?{_IT}"
        rf"|(?:don't|do not) (?:go ahead|proceed)(?: with {_JOB})?|nack",
        rf"我?(?:驳回|拒绝|否决|打回|不同意|不批准|不通过)了?(?:重做)? ?{_ZH_JOB}"
        rf"|{_ZH_JOB} ?我?(?:驳回|不通过|不同意)|(?:这个)?(?:方案|计划)不行",
    ),
    Kind.MERGE: phrases(
        rf"(?:(?:go ahead|squash) and |squash[- ]|you (?:can|may) )?merge{_IT}{_WHEN}|† merge",
        rf"(?:可以|直接)?(?:合并|合入)(?:一?下|掉)? ?{_ZH_JOB}(?:pr)?了?",
        rf"把? ?{_ZH_JOB}(?:pr)? ?(?:合并|合入|合)(?:掉|了|一?下)",
    ),
    Kind.RETRY: phrases(
        rf"(?:retry|re-?run|resume){_IT}(?: again)?|(?:try|run){_IT} (?:again|one more time|once more)"
        r"|† retry",
        r"give it another (?:go|try|shot)|(?:continue|restart) (?:†|the task)|continue|keep going",
        rf"(?:把? ?{_ZH_JOB} ?)(?:重试|重跑|再试试?|再跑|再来|重来|重新(?:跑|运行|执行|试|来))"
        rf"(?:一?[下次遍])? ?{_ZH_JOB}|继续 ?{_ZH_JOB}",
    ),
    Kind.COST: phrases(
        r"(?:(?:what's|what is|what are|show(?: me)?|check) )?(?:(?:the|my|our|today's|†) )?"
        r"(?:total |daily |remaining )?"
        rf"(?:costs?|spend(?:ing)?|usage|budget)(?: (?:left|report))?(?: (?:of|for|on))?{_IT}{_WHEN}",
        rf"(?:how much|what)(?: money)? (?:did|has|have|does|is|am) (?:i|we|you|{_JOB}) "
        rf"(?:cost|spen[dt]|used)(?:ing)?\b.{{0,25}}",
        r"how much (?:of (?:my|the|our) )?(?:budget|money)\b.{0,30}",
        rf"(?:[查看]+一?下?)?(?:我们?|今天|今日|本月|这个月|一共|总共|目前|的)* ?{_ZH_JOB} ?的?(?:一共|总共)?"
        r"(?:(?:费用|花费|成本|开销|用量|预算|额度)(?:是|还剩|还有|用了)?(?:多少)?|花了多少钱?"
        r"|用了多少(?:钱|预算|额度)|还[剩有]多少(?:预算|额度|钱))了?",
    ),
    Kind.REPOS: phrases(
        r"(?:(?:list|show)(?: me)? )?(?:(?:the|all|your|available|allowed|known|supported) )*repo"
        r"(?:s|sitories| list)",
        r"(?:what|which) (?:repos|repositories|projects) "
        r"(?:(?:can|do) (?:you|i|we)|are (?:available|allowed|there|supported"
        r"|configured|on|you))\b.{0,30}",
        r"(?:[查看]+一?下?|列出|列一?下)(?:所有|可用)?的?仓库(?:列表)?|仓库列表",
        r"你?都?(?:有|支持|[能可以]+(?:改|操作|访问|用|处理))哪些(?:仓库|项目)|哪些仓库.{0,6}",
    ),
    Kind.HELP: phrases(
        r"(?:(?:show|i need)(?: me)? )?(?:the |some )?(?:--)?help(?: me)?"
        r"|(?:(?:list|show)(?: me)?(?: of)? )?(?:the |your |all |available )*commands",
        rf"how (?:(?:do|can|should) (?:i|we)|to) (?:use|talk to|work with) {_BOT}"
        r"|how do(?:es)? (?:you|octo-code|th(?:is|e) bot|this) work",
        rf"what (?:else )?(?:can|do|does) {_BOT} do(?: for me)?"
        r"|(?:what|which) (?:are (?:the|your) (?:available )?commands"
        r"|commands (?:do you|are (?:there|available)|can i)\b.{0,20})|what can (?:i ask|you help)\b.{0,20}",
        r"(?:what|how) (?:do|should|can|am) i (?:supposed to )?(?:type|say|ask|give|tell|send|get)\b"
        r"(?:.{0,20}\byou\b[^§]{0,20})?",
        r"how do i (?:get started|(?:cancel|approve|reject|retry|start|stop) (?:a|the|my) "
        r"(?:task|plan|run|job))",
        r"我?们?(?:应?该|要)?(?:怎么|如何|怎样)(?:[给跟和向对让叫]你|使?用你)[^§]{0,6}",
        r"(?:查看|看一?下)?(?:使用)?帮助(?:文档|信息)?|使用(?:说明|方法|指南)|用法|命令列表",
        r"(?:你|(?:这个)?机器人|octo-code|这个)? ?都?"
        r"(?:[该要]?(?:怎么|如何|咋)(?:使?用|玩|操作)(?:你|这个机器人| ?octo-code)?"
        r"|(?:有|支持)(?:哪些|什么|啥)(?:命令|指令|功能)"
        r"|[能会可以]+(?:帮我)?[做干]些?(?:什么|啥|嘛|哪些事))呢?",
    ),
}
ASKS_IF_DONE = phrases(r"(?:all )?(?:done|finished|ready)|(?:any )?(?:updates?|news)|好了|完了")
# These do something, so a question or a condition is not enough to set them off.
ACTS = frozenset({Kind.CANCEL, Kind.APPROVE, Kind.REJECT, Kind.RETRY, Kind.MERGE})
RESERVATION = phrases(
    r"\b(?:but|if|unless|until|once|after|except|not|can't|don't|wait|hold on)\b|但|不过|如果|除非|等|先别"
    r"|不能|还没"
)
# Where a reason or a hint starts without a comma.
REASON = phrases(r" (?=(?:because|since|with|using|but|and|without|this time)\b)|(?=因为)")
AMOUNT = phrases(
    r"(?:\b(?:with|at|up to|for) )?(?:(?:an? )?(?:budget|cap|limit)(?: of)? "
    r"|(?:预算|上限|额度)[加提高调到为 ]*)?"
    r"(?:[$＄] ?(\d{1,9}(?:,\d{3})*(?:[.．]\d{1,9})?)"
    r"|(?<![\w.])(\d{1,9}(?:[.．]\d{1,9})?) ?(?:[$＄]|美元|美金|刀|(?:dollars?|usd|bucks)\b))"
    r"(?: (?:budget|cap|limit)\b)?"
)

YES = phrases(
    r"y|yes|yeah|yep|yup|sure|ok|okay|right|correct|exactly|that|对+|是|嗯+|好|没错|可以|行|那个|它|👍"
)
ANSWER_FILLER = phrases(
    r"\b(?:the|one|in|on|for|to|use|it'?s|it is|that's|i meant?|repo|repository|project|please|pls|thanks"
    r"|sorry|oh|oops"
    r"|number|option|go with|do it|of course|actually)\b",
    r"我说的是|我是说|就是|就用|仓库|项目|谢谢|这个|[就用在选第个号里的吧啊呀哦呢哈]",
)
ORDINALS = {
    word: number
    for number, spellings in enumerate(
        [
            "first 1st 一",
            "second 2nd two 二",
            "third 3rd three 三",
            "fourth 4th four 四",
            "fifth 5th five 五",
        ],
        1,
    )
    for word in spellings.split()
}
BUDGET = phrases(r"\b(?:budget|cap)\b|预算|额度")
ROUTE_SUBJECT = phrases(
    r" (?:is|returns|gives|throws|fails|should|endpoint|route|page)\b| ?(?:接口|页面|返回)"
)
PLEASANTRY = phrases(
    r"(?:[^\w\u3400-\u9fff]|lgtm|looks good(?: to me)?|thanks?(?: you| a lot)?|thx"
    r"|(?:nice|good|great)(?: work| job)?"
    r"|cool|ok(?:ay)?|ship it|approved|1|谢谢你?|多谢|辛苦了?|没问题|可以|好的|收到|赞)*"
)
