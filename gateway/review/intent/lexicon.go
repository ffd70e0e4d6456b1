package intent

import (
	"strings"

	"spiral/events/lazy"
)

// Go's \b matches only next to ASCII letters, so the patterns use these word boundaries.
const (
	wordStart = `(?:^|[^\pL\pN'])`
	wordEnd   = `(?:$|[^\pL\pN'])`
)

func joinAlternatives(alternatives ...string) string {
	return "(?:" + strings.Join(alternatives, "|") + ")"
}

// matchWords returns a pattern that matches any of words as whole words, or any of fragments anywhere. Fragments are for
// scripts without spaces between words, and for symbols.
func matchWords(words []string, fragments ...string) lazy.Pattern {
	return lazy.Regexp(joinAlternatives(append(fragments, wordStart+joinAlternatives(words...)+wordEnd)...))
}

const (
	// editVerbs are the English verbs whose imperative asks for a change to the work.
	editVerbs = `make|change|cut|add|remove|delete|drop|lose|ditch|kill|scrap|swap|switch|replace|use|move|put|fix|correct|rewrite|reword|rephrase|redo|rework|revise|` +
		`rename|reframe|relight|recast|reshoot|reorder|restore|revert|shorten|lengthen|tighten|trim|extend|expand|widen|soften|sharpen|darken|brighten|lighten|` +
		`refactor|extract|handle|match|do the same|cast|shoot|crop|zoom|pan|tilt|fade|swap out|simplify|clarify|reduce|increase|raise|lower|slow|speed|split|combine|insert|include|mention|show|hold|turn|set|update|adjust|tweak|tone|dial|punch|` +
		`push|pull|bring|avoid|flip|mute|stick (?:to|with)|get rid|take out|leave out|go (?:back|with|for)|` +
		`(?:start|open|end|stay) (?:on|with)|give (?:him|her|them|it|the|this)|let (?:him|her|them|it|the)|be (?:more|less)|try (?:an?|it|the|this)`
	// editPhrases are imperatives that need no object.
	editPhrases  = `go (?:wide|wider|tight|tighter|closer|handheld)|get closer|take \w+(?: \w+)? out|be (?:brief|concise|specific)`
	comparatives = `(?:short|long|wid|tight|clos|warm|cool|cold|dark|bright|light|slow|fast|soft|loud|quiet|bigg|small|high|low|simpl|young|old)er`
	// foreignImperatives are in Spanish and Portuguese, French, German, Italian, Dutch, Polish and Russian.
	foreignImperatives = `(?:cambi|quit|elimin|acort|agreg|recort|reemplaz|alarg|us)(?:a|en)|añad(?:e|an|id)|pon|pongan|haz|hagan|troqu?[ae]m?|mud[ae]m?|tir[ae]m?|remova|cort[ae]m?|coloque|adicione|deix[ae]|faça|mueve|sube|baja|sposta|abbassa|alza|ajuste|déplacez?|rendez?|baissez?|` +
		`(?:chang|enl[eè]v|supprim|coup|ajout|remplac|retir|corrig)ez?|raccourcis(?:sez)?|mets|mettez|refais|refaites|` +
		`macht?|ändere|kürze|entferne|ersetze|streiche?|nimm|nehmt|füge|togli(?:ete)?|aggiungi|accorcia(?:te)?|metti|sostituisci|taglia(?:te)?|rendi|` +
		`maak|verander|verwijder|vervang|zmień(?:cie)?|usuń(?:cie)?|dodaj(?:cie)?|skróć(?:cie)?|` +
		`(?:сделай|убери|замени|измени|добавь|сократи|поменяй|удали|исправь|перепиши)(?:те)?`
	foreignInfinitives = `cambiar|hacer|deixar|fazer|rendre|mettre|faire|machen|quitar|acortar|eliminar|añadir|poner|trocar|mudar|tirar|cortar|changer|enlever|supprimer|couper|ajouter|remplacer|raccourcir|` +
		`ändern|kürzen|entfernen|ersetzen|streichen|cambiare|togliere|accorciare|aggiungere|tagliare`
	pleaseWords = `please|pls|plz|por favor|bitte|s'il (?:te|vous) pla[iî]t|svp|stp|per favore|пожалуйста|alsjeblieft|proszę`

	yesWords = `y(?:es|ep|eah|up)?(?:,? please)?(?:,? (?:do it|go ahead))?|sure|do it|please do|go ahead|s[ií]|sim|oui|ja|да|tak|evet|はい|是的?|네|예`
	noWords  = `n(?:o|ope|ah)?(?:,? thanks)?|don't|leave it|non|nein|não|нет|nee|nie|hayır|いいえ|不是?|不用|아니요|👎|:-1:`
)

var answerPattern = lazy.Regexp(`(?is)^[*¡]*(?:(` + yesWords + `)|` + noWords + `)\**(?:(?:\s*[,.!:;\n—–。，、！]|\s+-\s|\s+but\s)+(.*))?$`)

// These patterns apply to one clause. All but fillerPrefix apply after fillerPrefix has been removed.
var (
	fillerPrefix = lazy.Regexp(`^(?:` + joinAlternatives(pleaseWords,
		`just|also|and|but|then|so|now|nit|yes|yeah|ok|okay|oh|ah|hey|hi|well|actually|honestly|definitely|i think|i feel|imo|y|et|und|e|и`) + ` )+`)

	// approvals are imperatives that ask to leave the work as it is.
	approvals = lazy.Regexp(`^` + joinAlternatives(
		`(?:don't|do not|wouldn't|i wouldn't) (?:change|touch) (?:a thing|anything|it|this|that|a frame|a word)$`,
		`(?:let's )?(?:keep|leave) (?:it|this|that|them|everything)(?: one)?(?: exactly| just)?(?: as(?: it)?[ -]is| like this| that way| alone| up| coming)?$`,
		`(?:i )?wouldn't change (?:a thing|anything)`, `no complaints`, `no more (?:notes|comments|changes|questions|from me)`, `(?:it's )?fine as(?: it)? is`, `that(?:'s| fixed| did) it$`, `rien à redire`, `yep$`,
		`change nothing`, `(?:let's )?(?:ship|lock) it`, `nichts ändern`, `no cambi(?:es|en) nada`, `ne change[sz]? rien`, `ничего не меня`))

	// discussions are about people's own plans, or ask for something other than a change to the work.
	discussions = lazy.Regexp(joinAlternatives(
		`^(?:i'll|i will|will|i'm going to|i am going to|let me|we'll|gonna) (?:\w+ )?(?:read|look|review|check|take a look|have a look|get back|go through|watch|call|ask|merge|send|share|be|finish|talk|discuss)\b`,
		`^(?:i'm|i am|i was|i've been|we're|we are) (?:still )?(?:out|away|off|on set|on holiday|on vacation|on a plane|travel\w+|back|busy|reading|reviewing|merging)\b`,
		`^(?:sorry|apologies)\b`, `^hold on$`, `^back (?:on )?(?:\w+day|tomorrow|next week)`, `^(?:ci vediamo|nos vemos|à demain|bis morgen|até amanhã)`, `^no (?:rush|worries|problem)$`, `^take your time`, `^(?:merging|merged|approving)\b`, `\breminds? me of\b`,
		`^(?:(?:can|could|shall|should) we|we should|we need to|let's) (?:all )?(?:talk|discuss|chat|meet|sync|catch up|get (?:lunch|coffee)|hop on|jump on)\b`,
		`^(?:move|moving|push|pushing|set up|change|make|add) .*\b(?:meeting|our call|the call|stand-?up|calendar|invite|lunch)\b`,
		`^(?:see you|talk (?:soon|later|tomorrow)|good (?:morning|night)|happy (?:birthday|friday|holidays)|welcome)\b`,
		`^(?:does|did|has|is|can) any(?:one|body)\b`, `^what do (?:you all|you guys|others|people) think`))

	// politeRequests are requests even in the form of a question.
	politeRequests = lazy.Regexp(joinAlternatives(
		`^(?:can|could|would|will) (?:you|u|we) (?:please |pls |just |also )*(?:`+editVerbs+`|`+editPhrases+`|get (?:an?|more|some)|have (?:an?|more|some|less))\b`,
		`^(?:would|do) you mind (?:changing|making|cutting|adding|removing|swapping|moving|fixing|shortening|using|replacing|redoing) `,
		`^(?:can|could) (?:\S+ ){1,3}be (?:a (?:bit|little) )?(?:`+comparatives+`|more|less)\b`, `^it(?: would|'d) be (?:great|good|nice|better) (?:if we|to (?:see|have|add))`,
		`^(?:puedes|podrías|pueden|podemos|pode|podem|peux-tu|pouvez-vous|pourrais-tu|pourriez-vous|puoi|potete|possiamo) (?:`+foreignInfinitives+`)`,
		`^(?:kannst du|könnt ihr|können wir|können sie) .*(?:`+foreignInfinitives+`)$`))

	imperatives = lazy.Regexp(joinAlternatives(
		`^(?:let's |lets |(?:we|you) (?:should|must|need to|have to|gotta) |i(?: would|'d) like (?:you )?to |i want (?:you )?to )?(?:just |also |please )*(?:(?:`+editVerbs+`) \S|(?:`+editPhrases+`)\b)`,
		`^(?:don't|do not|never) (?:`+editVerbs+`|reveal|say) \S`,
		`^(?:a (?:bit|little|touch) |much |way |slightly )?`+comparatives+`(?: here| on (?:the|his|her) \w+| `+pleaseWords+`)*$`,
		`^(?:merge (?:them|these two|the two|shots|scenes)|typo\b|no more \w+)`,
		`^(?:more|less|fewer) [\pL-]+(?: [\pL-]+)?(?: here| `+pleaseWords+`)*$`,
		`^(?:an? )?\d+ ?mm (?:instead|please)`, `^(?:redo|rewrite|remove|delete|shorten|trim|revert)$`,
		`^(?:`+foreignImperatives+`) \S`, `^(?:die|den|das) .* (?:`+foreignInfinitives+`)$`,
		`(?:にして|くして|変えて|変更して|削除して|追加して|直して|修正して|短縮して|カットして|消して|入れて|減らして|増やして)(?:ください|下さい|ほしい|欲しい)`,
		`^(?:请|請|麻烦)?(?:把|将|將).*(?:改|换|換|删|刪|去掉|缩短|调|調|加)`, `(?:改成|改为|换成|換成|删掉|刪掉|去掉|剪短|缩短|调亮|调暗)`, `^(?:请|請)(?:改|修改|换|換|删|刪|去掉|缩短|增加|添加)`,
		`(?:바꿔|줄여|늘려|빼|넣어|수정해|삭제해|추가해|변경해) ?(?:주세요|줘)`))

	// nounPhrases start with a word that only looks like an imperative, as in "cut is great".
	nounPhrases = lazy.Regexp(joinAlternatives(
		`^\S+(?: \S+)? (?:is|was|are|were|looks|feels|works|seems|reads|sounds|made|makes|has|had)\b`,
		`^(?:use|change|end|mention|turn) of\b`, `^(?:make|macht) (?:sense|sinn|no mistake)`, `^(?:give|add|show) .*\b(?:raise|oscar|medal|me)\b`,
		`^(?:more|less) (?:of (?:this|these)|like (?:this|it)|later|soon|tomorrow|to come)`, `^show ?stopper`, `\bon (?:the|a|my|your) (?:poster|reel|fridge|t-shirt)`, `^hold (?:on|off)$`, `^hold off\b`))

	// obligations state what the work must be, or name a definite fault.
	obligations = matchWords([]string{
		`(?:should|shouldn't|must|needs? to|has to|have to|ought to)(?: not| really)? (?:be|have|feel|look|say|read|stay|start|end|wear|come|go|match)`,
		`needs? (?:an?|more|less|fewer|some|another)`, `^i(?: want|'d like| would like) (?:the|this|it|an?|more|less|her|him|them|\w+ in)`,
		`(?:^|(?:is|it's|are|feels|way|far|bit|much) )too (?:dark|bright|long|short|slow|fast|wide|tight|close|loud|quiet|early|late|busy|wordy|cold|warm|many|much)`,
		`(?:tiene|tienen) que (?:ser|estar)|debería ser|doit être|devrait être|deve (?:ser|essere)|precisa (?:ser|de)`,
		`il faut (?:plus|moins|un|une|` + foreignInfinitives + `)`, `hay que (?:` + foreignInfinitives + `)`, `(?:sollte|muss) .* (?:sein|werden)`,
	})

	praiseWords = matchWords([]string{
		`lov(?:e|ed|es|ing|ely)|(?:i|we)(?: really)? like|great|good|nice(?:ly)?|perfect(?:ly)?|beautiful(?:ly)?|gorgeous|stunning|brilliant|excellent|amazing|awesome|fantastic|wonderful|superb`,
		`terrific|incredible|genius|magic(?:al)?|favou?rite|best|spot on|nailed|well done|kudos|bravo|wow|cool$|works(?: for me| well| now)?$|much better|so much better|chef's kiss|chills|goosebumps|my heart|worked well|show ?stopper`,
		`made me (?:cry|laugh|smile)|exactly (?:what|right|how)|makes sense|fine (?:by|with) me|happy with|^(?:approved|i approve|agreed?|i agree|done|resolved|noted|got it|understood|same|exactly|indeed|right|true|fair enough)$`,
		`thanks?|thx|ty|cheers|lgtm|(?:ha){2,}|lol`,
		`me encanta|me gusta|gracias|genial|bonit[oa]|guap[oa]|qué bien|hieno|kiitos|perfect[oa]|precios[oa]|hermos[oa]|muy bien|buen trabajo|buenísim[oa]|excelente|adorei|amei|obrigad[oa]|ótim[oa]|lind[oa]|perfeit[oa]|muito bom`,
		`j'adore|merci|super$|super aus|magnifique|parfaite?|superbe?|génial|très (?:bien|beau|belle)|danke|toll|klasse|perfekt|wunderschön|wunderbar|großartig|sehr (?:gut|schön)|gefällt mir`,
		`bellissim[oa]|grazie|perfett[oa]|ottimo|stupend[oa]|mi piace|prachtig|mooi|bedankt|świetn\pL+|dzięk\pL+|piękn\pL+|harika|teşekkür\pL*|mükemmel|tack|snyggt`,
		`отличн\pL+|спасибо|прекрасн\pL+|здорово|красиво|супер|нравится`,
	}, `素晴らし|ありがとう|いいですね|いいね|最高|完璧|大好き|美しい|太棒|很棒|谢谢|謝謝|完美|很好|喜欢|喜歡|좋아요|좋네요|좋습니다|감사|멋지|멋져|완벽|최고|شكر|رائع|धन्यवाद|शानदार`)

	criticisms = matchWords([]string{
		`not|no|never|hardly|\w+n't|dont|doesnt|isnt|too|except|though|although|if|unless|would|could|should|needs?|wish|used to|almost|only|otherwise|instead|without|missing|wrong|start|first pass|old|previous|before|please|to (?:see|have|get)`,
		`demasiado|trop|pas|nicht|zu|non|troppo|não|demais|не|слишком|niet|nie`,
	}, `ない|すぎ|けど|ですが|ください|不|但|请|안 |지만|는데`)
)

// These patterns apply to a whole comment.
var (
	// disclaimers state that the comment asks for no change.
	disclaimers = matchWords([]string{
		`not (?:asking|requesting|looking) (?:for )?(?:an?y? )?(?:changes?|anything|you to)|not an? (?:note|request|change request)`,
		`no (?:changes?|action|edits?) (?:is |are )?(?:needed|required|necessary|requested)|no need to (?:change|do|touch|fix)|nothing to (?:change|fix|do)|no notes`,
		`just (?:curious|wondering|thinking|an observation|fyi|saying)|out of curiosity|thinking (?:out loud|aloud)|fyi|note to self|for the record`,
		`no (?:pido|hace falta|hay que) (?:ningún )?cambi\pL+|solo (?:por )?curiosidad|pas besoin de (?:le |la |rien )?changer|rien à changer|keine änderung\pL*|nur aus neugier`,
		`não precisa mudar|non serve cambiare|менять не (?:надо|нужно)`,
	}, `変更(?:は)?不要|そのままで|不用改|不需要改|수정할 필요`)

	retractions = lazy.Regexp(wordStart + joinAlternatives(`never ?mind|nvm|(?:ignore|disregard) (?:my|that|this|the above|me)|scratch that|i take (?:that|it) back|forget (?:that|it|what i)`) + wordEnd)

	// hedges make a request tentative or conditional.
	hedges = matchWords([]string{
		`maybe|perhaps|might|possibly|not sure|i guess|up to you|your call|i wonder|what if|if (?:we|you|the|it|there|possible)|unless|eventually|someday|next time|sequel|kidding|joking|jk`,
		`(?:don't|do not) .* yet|hold off|wait (?:for|until)|quizás?|tal vez|talvez|peut-être|vielleicht|forse|может быть|возможно|misschien`,
	}, `😂|🤣|😜`)

	reservations = matchWords([]string{`but|however|pero|mais|aber|ma|mas|но|maar|ale|oh (?:great|good|wonderful)|yet another|thanks for nothing`}, `🙄|👎|😬|😕|🤔`)

	// references point to other comments, and have no request of their own.
	references = matchWords([]string{
		`(?:see|left|added|made|check|address|per) (?:\w+ ){0,3}(?:comments?|notes?|nits?|suggestions?)|inline|(?:see|comments?|notes?) (?:below|above)`,
		`(?:a few|a couple(?: of)?|some|two|three) (?:\w+ )?(?:things|notes|nits|comments|changes|tweaks)|as discussed|^not yet|^changes requested`,
	})

	// objections match a comment that has no clause with content, but is not agreement.
	objections = lazy.Regexp(`(?i):-1:|:x:|:confused:|^\s*-1|❌|\?|\bno\b|please`)
)
