// Sends COUNT messages with the text of FILE and any IMAGE, and prints each call's nanoseconds.

import chatpipe.Attachment
import chatpipe.Client
import chatpipe.Message
import chatpipe.Status
import java.io.File

fun main(args: Array<String>) = Client("bench").use { client ->
    val log = File(args[1]).readText()
    val images = args.drop(2).map { File(it).readBytes() }
    val times = LongArray(args[0].toInt()) { number ->
        val text = "message $number from Kotlin$log"
        val start = System.nanoTime()
        val receipt = client.inject(Message(text, attachments = images.map { Attachment.Image(it) }))
        (System.nanoTime() - start).also { check(receipt.status == Status.ACCEPTED) }
    }
    println(times.joinToString("\n"))
}
