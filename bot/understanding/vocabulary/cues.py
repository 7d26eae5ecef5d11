"""Phrases that show the mood of a clause: asking, wondering, reporting or forbidding."""

from bot.understanding.vocabulary import either, phrases

FILLER = phrases(
    r"(?:hi|hey|hello|yo|(?:good )?(?:morning|afternoon|evening)|(?:thanks?(?: you)?"
    r"|thx)(?!(?: you)? for\b)|ok(?:ay)?|yes|yeah|yep"
    r"|sure"
    r"|great|nice|cool|oh|ah|hm+|um+|well|so|and|also|then|now|next|just|quickly|actually|btw|sorry|wait"
    r"|first"
    r"|finally|urgent(?:ly)?|asap|never ?mind|nvm|only|but|instead|bot|todo|when you (?:get a chance|can|have"
    r" (?:time|a \w+))|while you're (?:at it|there)|if (?:possible|so))\b(?![-'])",
    r"你好|您好|早上好|嗨|哈喽|好的|好吧|嗯+|那就|那么|那(?![个些里边])|算了吧?|另外|还有(?![多几])|然后|顺便"
    r"|顺手|同时|并且",
    r"再(?![试来跑见])|也|还是|先|赶紧|快点?(?=[修改把给帮])|赶快|尽快|马上|立刻|立即|直接|只(?![是有])"
    r"|就(?!是)|现在|有空的?话?|紧急|简单|仔细|快速|@[\w.-]+",
)
POLITE = phrases(
    r"(?:please|pls|plz|kindly|(?:can|can't|could|couldn't|would|will) (?:you|u)"
    r"(?: mind| be able to| possibly| maybe)?"
    r"|(?:can|could) we|(?:i|we)(?:'d| would) (?:like|love)(?: you| it if you could)?(?: to)?"
    r"|(?:i|we) (?:want|need) you to|we (?:need|want|have) to|(?:you )?need to|help (?:me|us)(?: to)?"
    r"|help(?= \w+ )|let'?s|go ahead and|try (?:to|and)|(?:is it|would it be) possible (?:for you )?to"
    r"|(?:it )?would be (?:great|nice|good) if you could|any chance you (?:can|could)|do you mind|mind"
    r"|do you think you (?:can|could)|i was wondering if you could|don't forget to|make sure (?:to"
    r"|you)|feel free to|time to)\b",
    r"请你?(?![问求假])|麻烦你?|劳驾|拜托|烦请|辛苦你?(?![了啦])|你?(?:帮忙|帮我们?|帮(?![助]))|给我(?!们)"
    r"|替我",
    r"方便(?=[给把帮在])|方便的话|你?(?:能不能|可不可以|能否|可否|是否可以|可以(?![了的]|$)|能(?![力用]))"
    r"|我们?(?:想|希望|需要)(?:让|请|要)?你|记得|别忘了",
)
# Where the work goes, when that comes before the verb.
LOCATOR = phrases(
    r"(?:over )?(?:in|on|for|inside|within|re) (?:the )?(?:repo )?[§†](?: (?:repo\w*|project))?(?!'s)",
    # In "§ is down" and "§ upgrade tomorrow" the repo belongs to the subject.
    r"(?:在|给|对|针对|关于)? ?[§†](?!'s| (?:is|are|was|has|does|did|can(?! you)|will)\b"
    r"| (?:update|upgrade|change|build"
    r"|refactor|rewrite|review|audit|cleanup|patch|redesign|rollback|test|port|cache|log)\b(?! (?:the|an?) ))"
    r" ?(?:仓库|项目)?(?:里面?|中|上(?![传线])|这边|那边)?",
)
WISH = phrases(
    r"(?:(?:i|we) )?(?:really )?(?:needs?|want) "
    r"(?:an?|some|more|better|support|to (?:support|show|handle|be))\b",
    r"(?:i|we) (?:need|want) (?!to\b|help\b).{0,80}§",
    r"(?:我们?)?(?:需要|想要|希望|想(?=[给在把让加])|要(?![是不么求])|得(?=[加改把]))",
)
REQUIREMENT = phrases(
    r"^(?!(?:i|we|you|they|he|she|someone|somebody|that|this)\b).{0,80}\b"
    r"(?:should(?:n't)?|must|needs? to|has to)"
    r" (?!(?:be )?(?:fine|ok|okay|good|fixed|done|ready|back|up|live|working|work|green|deployed|out|land"
    r"|have been)\b)",
    r"\bneeds? (?:fixing|updating|a fix)\b",
    r"^(?![我你他她]).{0,30}(?:应该|应当|必须|需要|(?<![主重只想不需快])要)(?:能|可以)?"
    r"(?:支持|显示|返回|跳|加|改|提示|隐藏|校验|限制|增加|保留|修|升级|更新|删)",
)
SOFT_END = phrases(
    r"(?:[ ,]|\b(?:please|pls|plz|thanks|thank you|thx|for me|asap)\b|谢谢你?|多谢|好吗|好么|行吗|可以吗"
    r"|[吧啊呀哈哦啦呗嘛])+$"
)

NEGATION = phrases(
    r"(?:do not|don'?t|never|no need to|not|no longer|without|hold off(?: on)?|leave|nobody|no one)\b",
    r"(?:暂时|暂|千万|先)?(?:不要|不用|不必|不需要|无需|不准|不许|不再|别(?![的人名])|勿|不(?=[改修动加做]))",
)
# "Don't log passwords" asks for a change; "don't touch it" doesn't.
UNWANTED_BEHAVIOUR = phrases(
    r"(?:show|display|log|print|send|allow|let|crash|throw|return|cache|store|expose|swallow|render|leak"
    r"|load)\b",
    r"再?(?:显示|展示|打印|记录|返回|弹|抛|暴露|缓存|自动)",
)
NOT_YET = phrases(r"\b(?:yet|for now|until|today)\b|先|暂")
READ_ONLY = phrases(
    r"\b(?:don'?t|do not|without|no need to) (?:chang|modify|edit|touch|fix|mak)\w*"
    r"(?: (?:anything|it|them|(?:any |the )?(?:code|files?|changes)))?(?: yet)? ?(?:$|[.,;!)\n])",
    r"\bno (?:code )?(?:prs?|changes|edits|fix(?:es)?)(?: (?:needed|required|please|yet))? ?(?:$|[.,;!)\n])",
    r"(?:^|[,.(:;-] ?)(?:read[- ]only|(?:report|analysis|findings) only|just (?:a )?report\w*)(?: please)?"
    r"(?:$|[.,;:!)])",
    r"(?:^|[,。;(\n])(?:但是?|先|暂时|请|代码)*(?:不要|不用|别|不|无需|不需要)(?:修改|改动|改|动|修复|修)"
    r"(?:任何)?(?:代码|东西|文件)?(?:$|[。,;!)\n])",
    r"只(?:出|要|给|写)个?(?:报告|结论|方案|建议)|只(?:看|分析|排查)不|给个?(?:结论|报告|建议)就"
    r"|(?:不用|不要|别)[提开] ?pr",
)
TAKEN_BACK = phrases(
    r"\b(?:just kidding|jk|scratch that|never ?mind|forget it|not (?:now|yet)|hold off"
    r"|(?:actually|no),? don'?t)\W*$",
    r"(?:开玩笑的?|随便问问|当我没说|算了|先不[做用改]了?|先别[做动]|不用了)[\s。!~吧]*$",
)
MUSING = phrases(
    r"\b(?:thinking (?:out loud|aloud|about|of)|just (?:an idea|a thought|saying|wondering)|some ?day|one day"
    r"|eventually|next (?:quarter|year)|at some point|in the future|(?:we|i) (?:might|may|could)|what if"
    r"|maybe we"
    r"|no action|not a request|note to self|reminder|i wish|on (?:my|the) (?:list|roadmap|backlog))\b",
    r"以后|将来|未来|下个?季度|明年|哪天|改天|也许|或许|说不定|随便[说想聊]|只是[说想个]|考虑|打算|你不用管"
    r"|不用你|仅供参考",
)
# What follows is someone else's words, or a description, and holds no order for us.
REPORTED = phrases(
    r"^(?:\w+ ){1,2}(?:said|says|wrote|asked|suggested|told me)$"
    r"|^(?:my |our |today's )?(?:plan|agenda|todo list)\b",
    r"^(?:steps(?: to reproduce)?|to reproduce|repro steps|changelog|release notes|what i did)$",
    r"^(?:today|tomorrow|yesterday|this week|next week|done)$",
    r"^(?:复现|重现|操作)步骤|^.{1,6}(?<![比如来者])说$|^(?:今[天日]|本周|我的)(?:计划|安排|工作)",
)
OWN_PLAN = phrases(
    r"^(?:i|we)(?:'ll| will|'m going to|'re going to| am going to| plan to|'m gonna)\b.*§"
    r"|^我(?:来|去|会|先|准备|明天).*§"
)
HEADING = phrases(r"[\[【]§|§ ?(?::|- )|(?:in|for|repo:) (?:the )?§|(?:在|仓库:) ?§")
LOOK_AT_LINK = phrases(r"^§ pr$|\bptal\b|§ pr.{0,40}[?吗]|[?吗].{0,20}§ pr")
NEWS = phrases(
    r"\b(?:fyi|heads[- ]up|already|yesterday|last (?:night|week)|earlier|fixed|merged|resolved|lol|haha\w*"
    r"|i'm (?:on it|looking|fixing|working)|i'll|i will|no longer|any ?more|was|were)\b",
    r"已经|昨天|上周|[修改]好了|解决了|哈哈|同步一下|我来|我在|我去|正在|不再",
)
OPINION = phrases(
    r"\b(?:do you (?:think|like|prefer|feel|reckon)|your (?:opinion|take|thoughts|favou?rite)|thoughts on"
    r"|should (?:we|i)\b"
    r"|is it worth|would it be (?:better|worth)|how do you feel|which is better"
    r"|who(?:'s|se)?\b(?! (?:calls|can))"
    r"|anyone|anybody|why (?:did|do|don't) (?:we|you|they)|when (?:is|will|did|are|do) "
    r"|(?:did|have|are) (?:you|we|they))",
    r"觉得|认为|怎么看(?![到日])|喜欢|谁(?!调用)|哪位|哪个(?:同[学事]|人)|有没有人|有人|要不要"
    r"|该不该|值不值|值得|好不好"
    r"|哪个(?:更?好|团队|组)",
    r"什么时候(?:上线|发|能)|有没有必要|是不是该|[要用]我[来去改帮]|还是.{1,12}好",
)
QUESTION = phrases(
    r"^(?:how|why|what|what's|where|where's|which|when (?:does|do|is)|who|does|is|are|any idea"
    r"|do (?:we|you|i)|has"
    r"|did|can (?:i|§|the|a)|could (?:the|a|§)|will (?:the|§))\b",
    r"怎么|怎样|如何|为什么|为啥|为何|在哪|哪里|哪儿|哪些|哪个|什么|是啥|是否|是不是|有没有|会不会|多少|请问"
    r"|[吗么呢]$",
)
HOW_IT_WORKS = phrases(
    r"^(?:how (?:does|is|are)|why (?:does|is|do|are)|where|which|what does)\b|怎么|为什么|哪|如何"
)
SMALL_TALK = phrases(
    r"什么[都也]|\b(?:a (?:good|bad) idea|is it worth|would it make sense)\b",
    r"^how(?:'s| is| are) (?:§|you|things)(?: (?:going|doing|today)\b|$)|any good|怎么样|你是|天气",
)
SYMPTOM = phrases(
    r"\b(?:crash(?:es|ing)?|loses|wrong|panics?|broken|fails?|failing|hangs?|freezes|leaks?|leaking|throws?"
    r"|bug|times out"
    r"|(?:doesn't|does not|isn't|not|won't|stopped) (?:work|load|open|start|render)\w*"
    r"|returns (?:an? )?[45]\d\d)\b",
    r"报错|报 ?[45]\d\d|崩溃|闪退|白屏|失败|卡死|卡顿|泄漏|没反应|不生效|打不开|不显示|错位|乱码|不了",
)

# In "build is broken" or "support for X landed" the first word is a noun.
_FINITE = either(
    r"is|are|was|were|has|have|had|isn't|aren't|wasn't|does|doesn't|don't|didn't|won't|can't|will|would"
    r"|should",
    r"needs|looks|looked|seems|works|worked|went|got|keeps|takes|took|broke|landed|shipped|sounds"
    r"|fails|stays|take forever|keep(?= \w+ing)"
    r"|makes",
    r"(?:failed|passed|passes|done|merged|finished|completed?|deployed|broken|crashes|hangs|succeeded|ready"
    r"|failing)"
    r"(?= (?:in|on|for|again|now|when|after|with|yesterday|today)\b|$)",
)
_OPENS_OBJECT = either(
    r"the|a|an|this|these|those|that|it|them|all|any|every|some|our|my|your|sure|when|whenever|if|so|which"
    r"|where",
    r"why|how|what|whether|who|whose|to|because|since|as|until|unless|while|after|before|once|and|we|i|you"
    r"|they",
)
STATEMENT = phrases(
    rf"(?!make|let|ensure|check|verify|fix (?!for|is|was|looks|work|went|landed|has|in §))[\w-]+"
    rf"(?: (?!{_OPENS_OBJECT}\b)\S+){{0,5}} {_FINITE}\b",
    rf"[\w-]+ (?:for|of|from) (?:the|that|this|my) (?:(?!{_OPENS_OBJECT}\b)\S+ ){{1,4}}{_FINITE}\b",
)
ZH_SPEAKER = phrases(
    r"^(?:我|他|她|咱|大家|同事|你(?:刚|上次|昨)|[小老][王李张刘陈杨赵黄周吴板]|有人|产品|刚)|已经|正在"
    r"|昨天已|打算|准备要"
)
ZH_AFTER_STATEMENT = phrases(
    r"[完好掉上成]?(?:了|过(?![滤期时程])|啦)|[的得]|完[成毕]|成功|之?[后前中](?![端台文间心缀])|效果|建议"
    r"|方案|思路|进[度展](?:$|[怎如到很太有呢吗])|起来|很|真|太|挺|不[了错]"
)
ZH_ENDS_STATEMENT = phrases(r"(?:了|啦|过|完成|完毕|不错|很[好快慢棒]|挺好的?|中|没问题|要(?:小心|注意))$")
ZH_ENDS_SYMPTOM = phrases(
    r"(?<!的)(?:报错|失败|崩溃|闪退|白屏|没反应|不生效|卡死|很慢|有问题|有 ?bug)$|会(?![话议员])"
)
ZH_DESCRIBES = phrases(r"[是太很挺不没还就才会又]|一直|总|偶尔|经常|有点|的$|^(?:按钮|提示|功能|入口)")
ZH_OBJECT_FIRST = phrases(r"[把将给为在往向对用从]|按(?!计划)")
ZH_REPAIR = phrases(r"修|解决|处理|避免|防止|fix")
ZH_INNER_POLITE = phrases(
    r"(?<![他她谢])(?:帮忙|帮我|麻烦你?(?![了的])|(?<![申邀])请(?![求问假])|能不能|能否|可不可以"
    r"|(?<![不可功性才])(?:能|可以)(?=(?:[改换调][成为到]|加一?个|(?:改|修|优化|调整)一?下).*吗$))"
    r"(?!.{0,20}了$)"
)
ZH_NOT_BEFORE = phrases(
    r"(?:别|不要|不用|不必|不需要|无需|没有?|不|未|无法|不能|已|目前|谢谢|感谢|在|会|被|怎么|如何)再?$"
    r"|在[给把帮为]|[^不]会[给把在]|可能|说[要想]|^.{2,4}(?<![要得能都就再先接])[给把] ?§"
    r"|^(?:谢|感谢|多谢|等|如果|听说)"
)
ZH_UNWANTED = phrases(r"(?:不要|别|不应该?)" + UNWANTED_BEHAVIOUR.pattern)
CAN_WE_HAVE = phrases(
    r"(?:can|could) (?:we|i) (?:please )?(?:get|have) "
    r"(?!(?:an? )?(?:\w+ )?(?:review|access|update|status|call|meeting|look))"
)
HAS_FINITE_VERB = phrases(rf"\b{_FINITE}\b")
NOT_A_WISH = phrases(
    r"\b(?:i think|i guess|probably|maybe|perhaps|review(?:er)?|break|coffee|owner|maintainer|time to|soon"
    r"|shortly|later|now|tomorrow|be (?:easy|quick|simple))\b|可能|说[要想]|同事|大概|吧$"
)
# Said after what sounded like an order.
DISCLAIMER = phrases(
    r"\b(?:thinking (?:out loud|aloud)|just (?:an idea|a thought)|not a request|no action|what do you think"
    r"|thoughts$|is that a good idea|some ?day$|i'll do it)\b",
    r"随便[说想聊问]|只是个?想法|你不用管|不用你|你觉得|怎么看$|再说$|放一放|再讨论|我自己来|我来就",
)
# When or how, said before the verb.
ZH_CONDITION = phrases(
    r"(?:时|的时候|(?<!上线|发版|发布)[前后]|按(?!计划).{1,10}|在.{1,8}[里中]|最多|统一"
    r"|一律|每.{0,4}\d+.{1,3})(?:自动|先|要|就)?$"
)
