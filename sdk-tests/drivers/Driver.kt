// Drives the Kotlin bindings: `DriverKt blocking|async`.

import chatpipe.*
import java.time.Duration
import java.util.HexFormat
import kotlin.concurrent.thread
import kotlinx.coroutines.*

class Fields(pairs: List<String>) {
    val bytes = pairs.map { it.split("=") }.associate { it[0] to HexFormat.of().parseHex(it[1]) }

    operator fun get(name: String) = bytes[name]?.decodeToString()

    fun span(name: String, milliseconds: Long = 1) = this[name]?.let { Duration.ofMillis(it.toLong() * milliseconds) }

    fun client() = when (val meta = this["meta"]) {
        null -> Client(this["name"]!!, this["pipe"], this["token"], span("timeoutMs"), span("retryForMs"))
        else -> Client.forCaller(this["name"]!!, meta)
    }

    fun message() = Message(
        text = this["text"]!!,
        label = this["label"],
        mode = this["mode"]?.let { Mode.valueOf(it.uppercase()) },
        id = this["id"],
        topic = this["topic"],
        ttl = span("ttlSeconds", 1000),
        attachments = listOfNotNull(
            this["path"]?.let { Attachment.Path(it) },
            bytes["image"]?.let { Attachment.Image(it) },
            this["notes"]?.let { Attachment.Text("notes", it) },
            this["output"]?.let { Attachment.Terminal("make", it) },
        ),
        wait = this["wait"]?.let { Wait.valueOf(it.uppercase()) },
        timeout = span("timeoutMs"),
        retryFor = span("retryForMs"),
    )
}

fun hex(text: String): String = HexFormat.of().formatHex(text.toByteArray())

inline fun answer(tag: String, action: () -> Any) = println(
    try {
        when (val it = action()) {
            is Receipt -> "$tag sent ${it.status} ${it.mode} ${it.queued} ${hex(it.id)}"
            else -> "$tag done"
        }
    } catch (error: ChatpipeException.Failed) {
        "$tag failed ${error.kind} ${error.retryable} ${error.retryAfter?.toMillis()} ${hex(error.hint)}"
    }
)

fun main(args: Array<String>) = runBlocking {
    var client: Client? = null
    for (line in generateSequence(::readLine)) {
        val words = line.split(" ")
        val (tag, operation) = words
        val fields = Fields(words.drop(2))
        val current = client
        when {
            operation == "client" -> answer(tag) { fields.client().also { client = it } }
            operation == "close" -> answer(tag) { current!!.shutdown() }
            args[0] == "async" -> launch(Dispatchers.Default) { answer(tag) { current!!.injectAsync(fields.message()) } }
            else -> thread { answer(tag) { current!!.inject(fields.message()) } }
        }
    }
}
