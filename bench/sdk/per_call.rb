# Sends COUNT messages with the text of FILE and any IMAGE, and prints each call's nanoseconds.

require 'chatpipe'

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

client = Chatpipe::Client.new('bench')
log = File.read(ARGV[1], encoding: 'UTF-8')
images = ARGV.drop(2).map { |name| File.binread(name) }
times = Array.new(Integer(ARGV[0])) do |number|
  text = "message #{number} from Ruby#{log}"
  start = now
  attachments = images.map { |bytes| Chatpipe::Attachment::IMAGE.new(bytes: bytes) }
  receipt = client.inject(Chatpipe::Message.new(text: text, attachments: attachments))
  (now - start).tap { raise 'not accepted' unless receipt.status == Chatpipe::Status::ACCEPTED }
end
puts times
